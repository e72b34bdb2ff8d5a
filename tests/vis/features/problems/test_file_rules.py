import shlex
import shutil

import pytest

from tests.support import run, run_json


@pytest.fixture
def lines(built):
    for prompt in ("one", "two", "three"):
        built.main.turn(prompt)
    built.save()
    return built.wire().read_bytes().splitlines(keepends=True)


def found(directory):
    return {problem["code"]: problem for problem in run_json("check", directory)}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda data: data.replace(b"\n", b"\r\n"), []),
        (lambda data: b"\xef\xbb\xbf" + data, []),
        (lambda data: data.replace(b"\n", b"\n\n"), []),
        (lambda data: data.rstrip(), []),
        (lambda data: data + b'{"type":"from.the.future"}\n', ["unknown_record"]),
        (
            lambda data: data.replace(b'"protocol_version":"1.5"', b'"protocol_version":"9.0"'),
            ["newer_protocol"],
        ),
        (lambda data: data.partition(b"\n")[2], ["no_header"]),
    ],
)
def test_a_sound_journal_in_any_form_has_no_error(built, lines, change, expected):
    built.wire().write_bytes(change(b"".join(lines)))
    assert list(found(built.directory)) == expected
    assert run("check", built.directory).exit_code == 0


def test_check_says_where_a_resume_would_cut_and_how_many_records_would_go(built, lines):
    built.wire().write_bytes(b"".join([*lines[:-5], b'{"type":"cut sh' + lines[-5], b"\n", *lines[-4:]]))
    problems = found(built.directory)
    assert {code: (each["severity"], each["line"]) for code, each in problems.items()} == {
        "glued_line": ("error", len(lines) - 4),
        "resume_cut": ("error", len(lines) - 4),
    }
    assert "a resume drops 5 whole records" in problems["resume_cut"]["message"]
    result = run("check", built.directory)
    assert result.exit_code == 1
    assert result.stdout.endswith("2 errors. On resume, Kimi Code would cut the journal of main.\n")


def test_damage_that_kimi_code_can_parse_is_no_cut(built, lines):
    built.wire().write_bytes(b"".join([*lines, b"42\n"]))
    assert list(found(built.directory)) == ["stray_value"]


def test_a_torn_tail_is_damage_unless_it_is_being_written(built, lines):
    built.wire().write_bytes(b"".join(lines) + b'{"type":"turn.pro')
    problems = found(built.directory)
    assert problems["torn_tail"]["line"] == len(lines) + 1
    assert problems["resume_cut"]["message"].endswith("a resume drops no whole record")
    built.presence()
    assert found(built.save()) == {}


def test_a_backup_with_lost_history_comes_with_the_command_that_opens_it(built, lines):
    backup = built.wire().with_name("wire.jsonl.bak")
    backup.write_bytes(b"".join([*lines[:-8], b"garbled\n", *lines[-8:]]))
    built.wire().write_bytes(b"".join(lines[:-8]))
    [(code, problem)] = found(built.directory).items()
    assert (code, problem["severity"]) == ("lost_history", "warning")
    assert "has 8 whole records that the journal has not" in problem["message"]
    _, path = shlex.split(problem["message"].partition("open it with ")[2])
    assert "three" in run("show", path).stdout
    built.wire().write_bytes(b"".join(lines))
    assert list(found(built.directory)) == ["was_cut"]


def test_state_json_is_an_error_only_when_it_is_damaged(built, lines, tmp_path):
    state = built.directory / "state.json"
    state.write_text('{"title": "half')
    assert found(built.directory)["broken_state"]["severity"] == "error"
    state.unlink()
    assert [(each["code"], each["severity"], each["line"]) for each in found(built.directory).values()] == [
        ("missing_state", "info", None)
    ]
    assert found(shutil.copy(built.wire(), tmp_path)) == {}


def test_an_unreadable_or_missing_journal_does_not_stop_the_others(built, lines):
    for agent_id in ("agent-0", "agent-1"):
        built.agent(agent_id).turn("work")
    built.main.turn("fail", tools=[("Read", {"path": "a"}, "no such file", True)])
    built.save()
    for agent_id in ("agent-0", "agent-1"):
        built.wire(agent_id).unlink()
    built.wire("agent-0").mkdir()
    assert {code: each["agent_id"] for code, each in found(built.directory).items()} == {
        "unreadable_journal": "agent-0",
        "missing_journal": "agent-1",
        "tool_error": "main",
    }


def test_missing_media_plans_and_moved_results(built):
    main = built.main
    blob = "0" * 64
    main.file(f"blobs/{blob}", b"picture")
    main.prompt("look", images=[built.image(b"picture")])
    picture = [{"type": "image_url", "imageUrl": {"url": f"blobref:image/png;{blob}"}}]
    main.tool("ReadMediaFile", {"path": "a.png"}, picture)
    main.tool("Bash", {"command": "cat big"}, "x" * 60_000, moved=True)
    main.enter_plan()
    main.plan_revision("# Plan")
    main.exit_plan(cancel=True)
    main.end_turn()
    assert list(found(built.save())) == ["moved_result"]
    for folder in ("media", "agents/main/blobs", "agents/main/plan", "agents/main/tool-results"):
        shutil.rmtree(built.directory / folder)
    problems = run_json("check", built.directory)
    assert [each["code"] for each in problems] == [
        "missing_media",
        "missing_blob",
        "missing_plan",
        "moved_result",
    ]
    assert "the whole was in the missing agents/main/tool-results/" in problems[-1]["message"]
