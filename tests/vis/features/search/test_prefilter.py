"""Searching a home, through the prefilter, finds what decoding every line finds."""

import importlib
import json
import random
import re
import sys
from html import escape

import pytest

from tests.support import open_session
from transcript.wire import byte_search
from transcript.wire.lines import decode_line
from transcript.wire.prefilter import LinePrefilter
from transcript.wire.texts import with_whole_replies
from vis.demo.builder.session import SessionBuilder
from vis.disk.survey import skim
from vis.disk.survey.run import Observer
from vis.features.search.everywhere import search_home
from vis.features.search.query import Query
from vis.features.search.run import search
from vis.features.search.scan import matching_texts

LETTERS = 'abikmsuxyzABKMSU01 ;["\\/<&\néÉжЖвᲀſ\u212aßİσΣς鱼🦭'
CODES = ("\x1b[1m", "\x1b[0;32m", "\x1b[K", "\x1b[?25l")


@pytest.fixture(autouse=True, params=["stringzilla", "bytes"])
def library(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "bytes":
            patch.setitem(sys.modules, "stringzilla", None)
            assert importlib.reload(byte_search).find is bytes.find
        yield
    importlib.reload(byte_search)


def prefilter_for(query):
    return LinePrefilter(query.clues, ignore_case=query.ignores_case)


def pieces(text, rng):
    cuts = sorted(rng.sample(range(1, len(text)), rng.randint(1, 4)))
    return [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]


def store(built, text, rng, number):
    main, parts = built.main, pieces(text, rng)
    coloured = rng.choice(CODES).join(parts)
    way = rng.randrange(9)
    if way == 0:
        out, err = escape(parts[0]), escape("".join(parts[1:]))
        shown = [
            {"type": "text", "text": f"<bash-stdout>{out}</bash-stdout><bash-stderr>{err}</bash-stderr>"}
        ]
        message = {"role": "user", "content": shown, "origin": {"kind": "shell_command", "phase": "output"}}
        main.add("context.append_message", message=message)
    elif way == 1:
        call = {"id": "c", "name": "Bash", "arguments": json.dumps({"command": rng.choice([text, coloured])})}
        main.add("context.append_message", message={"role": "assistant", "content": [], "toolCalls": [call]})
    elif way == 2:
        content = [{"type": "text", "text": part} for part in parts]
        main.add("context.append_message", message={"role": "assistant", "content": content})
    elif way == 3:
        place = rng.choice(
            [f"tasks/t{number}/output.log", f"tool-results/{number}.txt", f"plan/p/v{number}.md"]
        )
        built.file(f"agents/main/{place}", "-\n" * rng.randrange(200) + coloured)
    elif way == 4:
        main.turn("go", tools=[("Bash", {}, rng.choice([text, coloured]))])
    elif way == 5:
        main.turn("go", tools=[("Read", {}, [{"type": "text", "text": part} for part in parts])])
    else:
        main.prompt("go")
        main.step()
        say, other = rng.sample([main.say, main.think], 2)
        for part in parts:
            say(part)
            if rng.random() < 0.3:
                other("-")
        main.end_turn()


def respell(wire, rng):
    separators, lines = rng.choice([(",", ":"), (",", ":"), (", ", ": ")]), []
    escaped_share = rng.choice([0, 0, 0.3])
    for line in wire.read_bytes().splitlines():
        lines.append(
            json.dumps(json.loads(line), separators=separators, ensure_ascii=rng.random() < escaped_share)
        )
    wire.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="")


@pytest.mark.parametrize("seed", range(12))
def test_no_hit_is_lost(home, monkeypatch, seed):
    rng = random.Random(seed)
    built = SessionBuilder(home, generation=rng.choice([1, 3, 4]))
    texts = ["".join(rng.choices(rng.choice([LETTERS, LETTERS[:18]]), k=10)) for _ in range(12)]
    for number, text in enumerate(texts):
        store(built, text, rng, number)
    built.save()
    respell(built.wire(), rng)
    session, found = open_session(built.directory), 0
    for text in texts * 2:
        wanted = rng.choice([str, str.lower])(text[rng.randrange(3) : rng.randint(6, 10)])
        query = Query(wanted)
        if rng.random() < 0.4:
            either = (re.escape(wanted), re.escape(rng.choice(texts)[2:8].lower()))
            query = Query(rng.choice(["{}", "{}|.{}", "({1}|{0})+"]).format(*either), is_regex=True)
        monkeypatch.setattr(skim, "CHUNK", rng.choice([200, 1500, 1 << 20]))
        with monkeypatch.context() as patch:
            patch.setattr(LinePrefilter, "lines", lambda self, block: byte_search.lines_with(block, b"\n"))
            unfiltered = list(search(session, query, pytest.fail))
        filtered = [hit for each in search_home(home, query, Observer(pytest.fail)) for hit in each.hits]
        assert [hit[:5] for hit in filtered] == [hit[:5] for hit in unfiltered], wanted
        found += bool(unfiltered)
    assert found > len(texts)


def matches_in(query, lines):
    records = ((0, record) for line in lines for record in decode_line(line))
    return [each for _, record in with_whole_replies(records) for each in matching_texts(query, record)]


@pytest.mark.parametrize("seed", range(4))
def test_every_prefix_gives_what_decoding_every_line_gives(home, seed):
    rng = random.Random(seed)
    built = SessionBuilder(home, generation=rng.choice([1, 3, 4]))
    texts = ["".join(rng.choices(LETTERS, k=10)) for _ in range(6)]
    for number, text in enumerate(texts):
        store(built, text, rng, number)
    built.save()
    respell(built.wire(), rng)
    lines, found = built.wire().read_bytes().splitlines(keepends=True), 0
    for query in (Query(rng.choice([str, str.lower])(text[1:8])) for text in texts):
        for end in range(1, len(lines) + 1):
            cut, prefilter = rng.randrange(end), prefilter_for(query)
            blocks = filter(None, [b"".join(lines[:cut]), b"".join(lines[cut:end])])
            kept = [block[start:stop] for block in blocks for start, stop in prefilter.lines(block)]
            expected = matches_in(query, lines[:end])
            assert matches_in(query, kept) == expected, (query.text, cut, end)
            found += bool(expected)
    assert found


def test_the_prefilter_holds_back_ordinary_lines(built):
    built.main.turn("go", "A reply", tools=[("Bash", {"command": "ls"}, "\x1b[1mbold\x1b[0m жук")])
    built.main.prompt("go on")
    built.main.think("A thought")
    built.main.say("and a reply")
    built.main.end_turn()
    built.save()
    for text in ("walrus", "морж", "Walrus"):
        assert prefilter_for(Query(text)).lines(built.wire().read_bytes()) == []


@pytest.mark.parametrize("padding", [0, 5000])
def test_words_are_found_in_short_and_long_texts(padding):
    words = ["key", "KEY", "密码", "密钥", "\ud800", "\ud801", "end", "end."]
    text = f"key {'-' * padding} 密码\ud800 end"
    assert list(byte_search.words_in(text, words)) == ["key", "密码", "\ud800", "end"]
