import json
import shutil

import pytest

from tests.damaged import BOM, KEPT_PROMPTS, branched, without_lines
from tests.support import frames_of, run, run_json, turns_of


def rewritten(change=lambda record: record, **options):
    return lambda data: b"".join(
        json.dumps(change(json.loads(line)), **options).encode() + b"\n" for line in data.splitlines()
    )


FORMS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: BOM + data,
    "bom and empty first line": lambda data: BOM + b"\r\n" + data,
    "empty lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n\r\n"),
    "no last newline": lambda data: data[:-1],
    "padded lines": lambda data: b" " + data[:-1].replace(b"\n", b" \t\n "),
    "reordered": rewritten(sort_keys=True),
    "spaced": rewritten(separators=(" , ", " : "), ensure_ascii=False),
    "lone surrogates": rewritten(lambda record: record | {"note": "cut \ud83d"}),
    "unknown fields": rewritten(lambda record: {"new": {"type": [None]}} | record),
    "unknown types": lambda data: data.replace(b'"prompt.completed"', b'"from.the.future"'),
    "newer protocol": lambda data: data.replace(b'_version":"1.5"', b'_version":"9.0"'),
    "20 MB line": lambda data: data.replace(b'"systemPrompt":"', b'"systemPrompt":"' + b"x" * (20 << 20), 1),
}


def turns(directory):
    return without_lines(turns_of(run_json("show", directory)))


@pytest.fixture
def clean(built):
    branched(built.main)
    found = turns(built.save())
    assert [turn["prompt"] for turn in found] == KEPT_PROMPTS
    return found


@pytest.mark.parametrize("form", FORMS)
def test_a_sound_form_gives_the_clean_turns_and_needs_no_repair(built, clean, form):
    data = FORMS[form](built.main.bytes())
    assert data != built.main.bytes()
    built.wire().write_bytes(data)

    assert turns(built.directory) == clean
    assert [each for each in run_json("check", built.directory) if each["severity"] == "error"] == []
    assert run("repair", built.directory, "--write").stdout == "Nothing to mend in 1 journal.\n"
    assert built.wire().read_bytes() == data
    assert list(built.wire().parent.glob("wire.jsonl?*")) == []


@pytest.mark.parametrize("state", [None, b"", b'{"title":"half', b"[]", bytes(300)])
def test_a_broken_or_missing_state_costs_no_turn(built, clean, state):
    path = built.directory / "state.json"
    path.unlink()
    if state is not None:
        path.write_bytes(state)
    assert turns(built.directory) == clean


def test_paths_may_have_spaces_and_other_scripts(built, clean, tmp_path):
    moved = shutil.copytree(built.directory, tmp_path / "my [old] сеансы" / "会话 1")
    assert turns(moved) == turns(moved / "agents/main/wire.jsonl") == clean


def test_half_an_emoji_is_shown_as_a_replacement_character(built):
    built.main.turn("go", tools=[("Bash", {"command": "cat"}, "whole 🦀, cut \ud83e")])
    assert frames_of(turns(built.save())[0])[0]["output"] == "whole 🦀, cut \ufffd"
