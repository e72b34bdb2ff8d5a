"""`kimi-vis blame`."""

import random
import shlex
import shutil
import tracemalloc
from itertools import count

import pytest

from tests.support import run, run_json, symlink
from vis.features.blame import model

F = b"int f() {\n  return first;\n}\n"
G = b"int g() {\n  return second;\n}\n"
H = b"int h() {\n  return third;\n}\n"


def blame(project, target="a.c"):
    project.save()
    return run_json("blame", target, "--home", project.home)["lines"]


def owners(project, target="a.c"):
    """The last letter of each line's session."""
    return "".join((line["session_id"] or "-")[-1] for line in blame(project, target))


def written(project, name, content, path="a.c", **options):
    shop = project.session(name, **options)
    with shop.turn():
        shop.write(path, content.decode())
    return shop


@pytest.mark.parametrize("seed", range(12))
def test_sessions_and_a_user_edit_at_random(project, seed):
    dice, serial, authors = random.Random(seed), count(), {}
    shops = [project.session(name, generation=dice.randint(1, 4), backups=seed % 2) for name in "abc"]
    project.files["a.c"] = "".join(f"v{next(serial)}\n" for _ in range(20)).encode()

    def change():
        lines = project.files["a.c"].decode().splitlines(keepends=True)
        at, new = dice.randrange(len(lines) - 1), [f"v{next(serial)}\n" for _ in range(dice.randint(1, 2))]
        return "".join(lines[:at] + new + lines[at + 1 :]), lines[at], new

    for _ in range(15):
        with project.turn(shop := dice.choice(shops)):
            shop.read("a.c")
            whole, old, new = change()
            call = shop.write("a.c", whole) if dice.random() < 0.4 else shop.edit("a.c", old, "".join(new))
            authors |= {line.strip(): (shop.built.session_id, call.id) for line in new}
        if dice.random() < 0.4:
            project.files["a.c"] = change()[0].encode()
    lines = blame(project)
    assert [(each["session_id"], each["call_id"]) for each in lines] == [
        authors.get(each["text"], (None, None)) for each in lines
    ]


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (G, "---"),
        (F + G + H, "aaa---aaa"),
        (b"// mine\n" + F + G + H + b"// end\n", "-aaa---aaa-"),
        (G + F + H, "---aaaaaa"),
        (G + H, "---aaa"),
        (F + G, "aaa---"),
        (F.replace(b"first", b"mine") + H, "a-aaaa"),
        (b"\xef\xbb\xbf" + (F + H).replace(b"\n", b"\r\n").rstrip(), "aaaaaa"),
    ],
)
def test_a_brace_has_an_author_only_with_the_lines_around_it(project, now, expected):
    written(project, "a", F + H)
    project.files["a.c"] = now
    assert owners(project) == expected


def test_a_line_that_a_write_repeats_keeps_its_author(project):
    written(project, "a", F)
    project.files["a.c"] += G
    written(project, "b", F + G + H)
    assert owners(project) == "aaa---bbb"


def test_a_write_over_content_that_is_lost_gets_no_lines(project):
    project.files["a.c"] = F + G
    shop = project.session("a", backups=False)
    with shop.turn():
        shop.read("a.c", count=1)
        shop.write("a.c", (F + G + H).decode())
    assert owners(project) == "-" * 9


def test_hashes_give_the_order_where_a_clock_is_wrong(project):
    first = written(project, "a", F)
    late = project.session("b", start=first.built.clock.now - 3_600_000)
    with late.turn():
        late.write("a.c", (F + G).decode())
    project.files["a.c"] += H
    assert owners(project) == "aaabbb---"


def test_a_version_that_comes_back_has_its_authors_again(project):
    written(project, "a", F)
    written(project, "b", G)
    project.files["a.c"] = F
    assert owners(project) == "aaa"


def test_a_checkpoint_may_leave_out_a_file_that_changed(project):
    project.files["a.c"] = F
    shop = project.session("a")
    with shop.turn():
        shop.write("a.c", (F + G).decode())
        project.files["a.c"] = F
    assert owners(project) == "---"
    project.files["a.c"] = H + F + G
    assert owners(project) == "------aaa"


def test_an_edit_of_unknown_content_is_found_by_its_whole_text(project):
    project.files["a.c"] = F + b"x = 1\n"
    shop = project.session("a", backups=False)
    with shop.turn():
        shop.edit("a.c", "int f() {\n", "int f() {\n  log_the_call();\n")
        shop.edit("a.c", "x = 1", "x = 2")
    project.files["a.c"] += G
    assert owners(project) == "-a------"


def test_inherited_calls_belong_to_the_parent(project):
    parent = written(project, "z", F)
    del project.files["a.c"]
    fork = written(project, "b", F, start=parent.built._created_at)
    fork.main.fork()
    with project.turn(fork):
        fork.write("a.c", (F + G).decode())
    assert owners(project) == "zzzbbb"
    project.sessions.remove(parent)
    shutil.rmtree(parent.built.directory)
    assert owners(project) == "---bbb"


def test_it_folds_only_the_sessions_that_wrote_this_file(project, monkeypatch):
    written(project, "elsewhere", F, cwd="/home/dev/other", generation=3)
    reader = project.session("reader")
    with reader.turn():
        reader.read("a.c")
        reader.write("b.c", "a.c")
    del project.files["a.c"]
    written(project, "a", F)
    opened, session = [], model.Session
    monkeypatch.setattr(model, "Session", lambda source: opened.append(source.session_id) or session(source))
    assert (owners(project), opened) == ("aaa", ["session_a"])


def test_a_session_on_another_machine_is_left_out(project):
    written(project, "a", F).built.state["environmentId"] = "ssh-box"
    assert owners(project) == "---"


def test_a_link_and_a_name_in_any_script(project):
    written(project, "a", F, "说明")
    symlink(project.root / "link", "说明")
    assert owners(project, "说明") == owners(project, "link") == "aaa"


def test_a_file_that_was_written_through_a_link_beside_it(project):
    symlink(project.root / "CLAUDE.md", "AGENTS.md")
    written(project, "a", F, "CLAUDE.md")
    assert owners(project, "AGENTS.md") == "aaa"


def test_a_line_has_its_prompt_reasoning_and_command(project):
    shop = project.session("a")
    with shop.turn("First"):
        pass
    with shop.turn("Add [b]f\x1b]0;x\x07"):
        child, agent = shop.subagent()
        agent.step()
        agent.think("It needs a function.")
        agent.end_step()
        call = shop.write("a.c", F.decode(), agent)
        agent.step()
        agent.think("Too late.")
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    (line,) = blame(project, "a.c:2")
    found = [line[key] for key in ("number", "agent_id", "turn_id", "call_id", "reasoning")]
    assert found == [2, "agent-0", "t1", call.id, "It needs a function."]
    place = ["--agent", "agent-0", "--line", str(line["line"])]
    assert shlex.split(line["command"]) == ["kimi-vis", "session_a", "--home", str(project.home), *place]
    text = run("blame", "a.c:2", "--home", project.home).stdout
    assert all(each in text for each in ("2 │   return first;", "Add [b]f", "It needs a", line["command"]))
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("target", "words"),
    [("a.c:0", "no line 0"), ("a.c:4", "3 lines"), ("b.c", "no file"), (".", "regular"), ("bin", "binary")],
)
def test_bad_input_is_named(project, target, words):
    project.files.update({"a.c": F, "bin": b"\0"})
    project.save()
    assert words in str(run("blame", target, "--home", project.home).exception)


@pytest.mark.parametrize("edits_per_turn", [1, 100])
def test_memory_does_not_grow_with_edits_times_size(project, edits_per_turn):
    project.files["a.c"] = "".join(f"v{number} = {'old ' * 100}\n" for number in range(500)).encode()
    shop = project.session("a")
    for first in range(0, 100, edits_per_turn):
        with shop.turn():
            for number in range(first, first + edits_per_turn):
                shop.edit("a.c", f"v{number * 5} =", f"w{number} =")
    project.save()
    session = shop.built.directory
    for words in (["blame", "a.c"], ["files", session, "a.c"], ["revert", session, "--turn", "0.."]):
        run_json(*words, "--home", project.home)  # imports are not counted
        tracemalloc.start()
        run_json(*words, "--home", project.home)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 50 * len(project.files["a.c"]), words


def test_a_lines_text_has_no_line_end(project):
    written(project, "a", b"one\r\ntwo\r\n")
    assert [line["text"] for line in blame(project)] == ["one", "two"]
