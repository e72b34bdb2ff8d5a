import json
import random
from datetime import datetime

import pytest

from tests.support import open_session, run, run_process
from transcript.wire import lines as wire_lines
from transcript.wire.catalogue import RECORD_TYPES, RecordType
from vis.demo.builder.recorder import START
from vis.demo.builder.session import SESSION_ID, SessionBuilder
from vis.disk.errors import SessionError
from vis.disk.survey import cores, skim
from vis.disk.survey.run import Observer
from vis.features.search import query as search_query
from vis.features.search.everywhere import search_home
from vis.features.search.query import MAX_LINES, Highlighter, Query
from vis.features.search.run import search

DAY = 86_400_000
GENERATIONS = pytest.mark.parametrize("generation", [1, 2, 3, 4])


def find(built, text, *, is_regex=False):
    return list(search(open_session(built.save()), Query(text, is_regex=is_regex), pytest.fail))


def kinds(built, text, **options):
    return [hit.kind for hit in find(built, text, **options)]


def append(built, data):
    built.save()
    with built.wire().open("ab") as file:
        file.write(data)


def message(text, **options):
    record = {"type": "context.append_message", "message": {"role": "user", "content": text}}
    return json.dumps(record, **options).encode() + b"\n"


@GENERATIONS
def test_what_is_stored_twice_is_found_once(home, generation):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.prompt("feed the walrus")
    main.tool("Bash", {"command": "echo narwhal"}, "a beluga", think="maybe an orca")
    main.steer("and the otter")
    main.step()
    main.reply("the seal is fed")
    main.end_turn()
    main.compact("we met a puffin")
    wanted = {
        "walrus": "prompt",
        "narwhal": "call",
        "beluga": "result",
        "orca": "thinking",
        "otter": "prompt",
        "seal is": "reply",
        "puffin": "summary",
    }
    assert {text: kinds(built, text) for text in wanted} == {text: [kind] for text, kind in wanted.items()}


def test_what_was_said_twice_is_found_twice(built):
    for _ in range(3):
        built.main.turn("go on, walrus")
    assert [hit.turn_id for hit in find(built, "walrus")] == ["t0", "t1", "t2"]


@GENERATIONS
def test_undone_turns_and_subagents(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.turn("kept walrus")
    built.main.turn("dropped walrus")
    built.main.undo()
    built.agent("agent-0").turn("look around", "a walrus!")
    assert [(hit.agent_id, hit.turn_id, hit.undone) for hit in find(built, "walrus")] == [
        ("main", "t0", False),
        ("main", "t1", True),
        ("agent-0", "t0", False),
    ]


def test_an_approval_is_found_once_and_also_while_it_waits(built):
    main, args = built.main, {"command": "rm walrus"}
    display = {"kind": "command", **args}
    main.prompt("clean up")
    main.step()
    approval = main.ask_approval("Bash", args, display=display)
    assert kinds(built, "walrus") == ["approval"]
    main.resolve(approval, "rejected", feedback="spare the narwhal")
    assert len(find(built, "walrus")) == len(find(built, "narwhal")) == 1


def test_a_plan_in_its_file_and_its_review(built):
    main = built.main
    main.prompt("plan it")
    main.enter_plan()
    main.step()
    main.exit_plan(main.propose_plan("# Plan\n1. Wash the walrus\n"))
    assert kinds(built, "walrus") == ["plan"]


@GENERATIONS
def test_task_output_and_the_result_that_repeats_it(home, generation):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.prompt("build")
    main.step()
    tasks = [main.start_task("make"), main.start_task("make")]
    main.end_step()
    for task in tasks:
        main.task_output(task, "\x1b[31mwal\x1b[0mrus failed\n")
        main.end_task(task, "failed")
    main.tool("TaskOutput", {}, f"task_id: {tasks[0].id}\n\n[output]\nwalrus failed\n")
    assert [(hit.kind, hit.turn_id, hit.path) for hit in find(built, "walrus")] == [
        ("task output", "t0", f"agents/main/tasks/{task.id}/output.log") for task in tasks
    ]


def test_a_moved_result_is_searched_whole(built):
    built.main.prompt("list")
    built.main.tool("Bash", {"command": "ls"}, "first walrus\n" + "x\n" * 40_000 + "last narwhal", moved=True)
    (early,), (late,) = find(built, "walrus"), find(built, "narwhal")
    assert (late.line, late.turn_id, late.match.excerpt) == (early.line, "t0", "last narwhal")
    assert early.lines == 1


def test_a_file_that_no_record_names(built):
    built.main.turn("run", tools=[("Bash", {"command": "ls"}, "walrus\n")])
    built.file("agents/main/tasks/bash-00000000/output.log", "walrus\nnarwhal\n")
    assert kinds(built, "walrus") == ["result"]
    assert [(hit.line, hit.turn_id, hit.undone) for hit in find(built, "narwhal")] == [(None, None, False)]


def test_text_whose_only_copy_is_in_a_mirror_or_an_unknown_record(built):
    mirrored = {"role": "assistant", "content": [{"type": "think", "think": "a cut-off walrus"}]}
    records = [
        {"type": "agent.message.appended", "message": {"message": mirrored}},
        {"type": "turn.prompt", "input": [{"type": "text", "text": "a lone walrus"}]},
        {"type": "novel.thing", "walrusId": "walrus-1", "remark": "a new walrus"},
    ]
    append(built, b"".join(json.dumps(record).encode() + b"\n" for record in records))
    assert [hit.match.excerpt[2:-7] for hit in find(built, "walrus")] == ["cut-off", "lone", "new"]


@pytest.mark.parametrize("text", ["toolCallId", "append_message", "some_key", "call_", "\\n"])
def test_keys_ids_and_escapes_are_not_text(built, text):
    built.main.turn("a\nb", tools=[("Edit", {"path": "a", "some_key": "b"}, "ok")])
    assert find(built, text) == []


def test_case_matters_only_with_a_capital(built):
    built.main.turn("Walrus МОРЖ", "walrus морж")
    assert [len(find(built, text)) for text in ("walrus", "Walrus", "WALRUS", "морж", "МОРЖ")] == [
        2,
        1,
        0,
        2,
        1,
    ]
    assert len(find(built, r"walrus\W\S+$", is_regex=True)) == 2


def test_a_shell_command_is_unescaped(built):
    built.main.shell("walrus <in >out && ls")
    assert kinds(built, "walrus <in >out &&") == ["shell"]


@pytest.mark.parametrize("seed", range(4))
def test_the_sieve_loses_nothing(built, monkeypatch, seed):
    monkeypatch.setattr(skim, "CHUNK", 97)
    rng = random.Random(seed)
    texts = ["".join(rng.choices('abAB "\\/<&\n\téÉжЖ鱼🦭', k=12)) for _ in range(40)]
    first_line = built.save().joinpath("agents/main/wire.jsonl").read_bytes().count(b"\n") + 1
    for text in texts:
        cut = rng.randrange(12)
        line = message(text[:cut] + rng.choice(["", "\x1b[1m"]) + text[cut:], ensure_ascii=rng.random() < 0.5)
        append(built, line.replace(b"/", rng.choice([b"/", b"\\/"])).replace(b"<", b"\\u003c"))
    session = open_session(built.directory)
    for text in texts:
        start = rng.randrange(10)
        wanted = rng.choice([str, str.lower])(text[start : start + rng.randint(1, 5)])
        seen = str.lower if wanted == wanted.lower() else str
        lines = [hit.line for hit in search(session, Query(wanted), pytest.fail) if hit.line >= first_line]
        assert lines == [line for line, each in enumerate(texts, first_line) if wanted in seen(each)]


@pytest.mark.parametrize(
    "pattern", ["walrusx?", "walx*rus", "walrusx{0,2}", "seal|walrus", r"\bwal.us", "w(?i)AL"]
)
def test_a_regex_is_not_sifted_by_an_optional_part(built, pattern):
    built.main.turn("a walrus")
    assert "prompt" in kinds(built, pattern, is_regex=True)


def test_damaged_lines_keep_their_numbers(built, monkeypatch):
    monkeypatch.setattr(skim, "CHUNK", 512)
    monkeypatch.setattr(wire_lines, "MAX_LINE_BYTES", 4096)
    before = built.save().joinpath("agents/main/wire.jsonl").read_bytes().count(b"\n")
    damaged = b"junk\n\n" + b"x" * 9000 + b"\n" + b"\0" * 9000
    append(built, damaged + message("walrus") + message("walrus").rstrip() + b"\0" * 9000)
    assert [hit.line - before for hit in find(built, "walrus")] == [4, 5]


def test_a_text_full_of_matches_is_one_bounded_hit(built):
    built.main.turn(
        "list", tools=[("Bash", {}, "walrus\n" * 5000), ("Bash", {}, "y" * 9000 + "walrus" * 999)]
    )
    many, long = find(built, "walrus")
    assert (many.lines, long.lines) == (MAX_LINES, 1)
    assert len(long.match.excerpt) < 250
    assert long.match.excerpt[long.match.start : long.match.stop] == "walrus"


def test_a_regex_that_never_ends_is_stopped(built, monkeypatch):
    monkeypatch.setattr(search_query, "REGEX_SECONDS", 0.01)
    built.main.turn(text := "a" * 60 + "!")
    with pytest.raises(SessionError, match="the regex took"):
        find(built, "(a|aa)+$", is_regex=True)
    assert list(Highlighter(Query("(a|aa)+$", is_regex=True)).finditer(text)) == []


def test_the_command(built, home):
    built.main.turn("hello")
    built.main.turn('say "wal\\rus"\x1b]0;title\x07')
    built.main.undo()
    directory = built.save()
    hit = json.loads(run("search", '"wal\\rus"', directory, "--json").stdout)
    assert b"wal" in built.wire().read_bytes().split(b"\n")[hit["line"] - 1]
    assert (hit["session_id"], hit["agent_id"], hit["turn_id"], hit["undone"]) == (
        SESSION_ID,
        "main",
        "t1",
        True,
    )
    words = run("search", "--regex", "wal.rus", directory).stdout.split()
    assert words == [f"main:{hit['line']}", "t1", "prompt", "say", '"wal\\rus"', "undone"]
    assert run("search", "narwhal", directory).exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["--regex", "("], "not a valid regex"), ([""], "is empty"), (["--regex", "(a{999}){999}"], "repeats")],
)
def test_a_bad_query_is_one_line(home, arguments, reason):
    done = run_process("search", *arguments, "--home", home)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert reason in done.stderr


def test_all_sessions_and_an_unreadable_one(home):
    for name in "abc":
        built = SessionBuilder(home, f"session_{name}")
        built.main.turn("walrus")
        built.save()
    built.wire().unlink()
    built.wire().mkdir()
    result = run("search", "walrus", "--home", home, "--json")
    assert sorted(json.loads(line)["session_id"] for line in result.stdout.splitlines()) == [
        "session_a",
        "session_b",
    ]
    assert "warning: session_c: cannot read agents/main/wire.jsonl" in result.stderr
    assert isinstance(run("search", "walrus", built.directory).exception, SessionError)


def test_a_type_stays_searchable_once_the_catalogue_names_it(built, monkeypatch):
    built.main.turn("hello")
    built.main.add("spine.open", title="Open", note={"text": "feed the walrus"})
    assert kinds(built, "walrus") == ["record"]
    monkeypatch.setitem(RECORD_TYPES, "spine.open", RecordType("{title}"))
    assert kinds(built, "walrus") == ["record"]
    assert "unknown record" not in run("check", built.directory).stdout


def save_sessions(home):
    """Session a is the oldest and c the newest. Each has a walrus on its first day and two days later."""
    for name, day in zip("bca", (1, 2, 0), strict=True):
        start = START + day * DAY
        built = SessionBuilder(home, f"session_{name}", cwd=f"/home/sam/{name}", start=start)
        built.main.turn("an early walrus")
        built.clock.now += 2 * DAY
        built.main.turn("a late walrus")
        built.save()
    return built


def hits_printed(home, *arguments):
    lines = run("search", "walrus", *arguments, "--home", home, "--json").stdout.splitlines()
    return [f"{hit['session_id'][-1]} {hit['turn_id']}" for hit in map(json.loads, lines)]


def test_the_newest_hit_comes_before_older_sessions_are_read(home, monkeypatch):
    save_sessions(home)
    read, blocks = [], skim.blocks
    monkeypatch.setattr(
        skim, "blocks", lambda files, path: read.append(files.root.name) or blocks(files, path)
    )
    monkeypatch.setattr(cores, "core_count", lambda: 1)
    sessions = search_home(home, Query("walrus"), Observer(pytest.fail))
    assert next(sessions).id == "session_c"
    assert "session_b" not in read
    assert [each.id for each in sessions] == ["session_b", "session_a"]


def test_since_and_project(home):
    oldest = save_sessions(home)
    since = ("--since", datetime.fromtimestamp((START + 1.5 * DAY) / 1000).isoformat())
    assert hits_printed(home, *since) == ["c t0", "c t1", "b t1", "a t1"]
    assert hits_printed(home, oldest.directory, *since) == ["a t1"]
    assert hits_printed(home, "--project", "/home/sam/b") == ["b t0", "b t1"]
    assert hits_printed(home, "--project", "b", *since) == ["b t1"]
    assert run("search", "walrus", "--project", "elsewhere", "--home", home).exit_code == 1
    assert run("search", "walrus", oldest.directory, "--project", "a").exit_code == 2


def test_hits_over_all_sessions_are_headed_by_a_date_and_a_folder(built, home):
    built.main.turn("feed the walrus")
    built.save()
    heading = run("search", "walrus", "--home", home).stdout.splitlines()[0]
    assert heading.split("  ")[1:] == ["2026-09-21", "tidepool", "A test session"]
