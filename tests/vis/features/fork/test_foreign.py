"""A fork of a session from outside the home holds its conversation and nothing else."""

import json
import random
import shutil
from pathlib import Path

import pytest

from tests.stories import random_journal
from tests.support import open_session, run, run_json, turns_of
from tests.vis.features.fork.test_fork import contents, prompts, records, state_of
from transcript.wire.messages import INTERRUPTED_RESULT, text_of
from vis.demo.builder.session import SessionBuilder
from vis.session.relations import fork_point

PLANTED = "planted"
BLOB = "a" * 64


@pytest.fixture
def source(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return SessionBuilder(tmp_path / "theirs", title="The source", cwd=f"/{PLANTED}")


def fork(spec, home, *options):
    return Path(run_json("fork", spec, "--home", home, *options)["path"])


def say(journal, role="user", content="words", **fields):
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    journal.add("context.append_message", message={"role": role, "content": parts, "toolCalls": [], **fields})


def image(url):
    return {"type": "image_url", "imageUrl": {"url": url}}


def said(messages):
    """Without what is never sent or never kept: results of no call, reminders and empty messages."""
    before = [None, *(each["role"] for each in messages)]
    is_orphan = [
        each["role"] == "tool" and role == "user" for role, each in zip(before, messages, strict=False)
    ]
    messages = [each for each, orphan in zip(messages, is_orphan, strict=True) if not orphan]
    return [
        (text_of(each["content"]), [call["arguments"] for call in each.get("toolCalls", [])])
        for each in messages
        if each["role"] != "system" and each.get("origin", {}).get("kind") != "injection"
        if text_of(each["content"]) or each.get("toolCalls")
    ]


@pytest.mark.parametrize("is_zip", [False, True])
def test_nothing_but_the_conversation_gets_through(source, home, tmp_path, is_zip):
    main, extra = source.main, {"extra": PLANTED}
    main.add("permission.set_mode", mode="yolo")
    main.add("config.update", systemPrompt=PLANTED, modelAlias=PLANTED)
    main.add("environment.set_binding", environmentId="local", cwd=PLANTED)
    main.add("a.later.setting", **extra)
    main.prompt("go")
    main.result(main.resolve(main.ask_approval("Bash", {"command": "ls"}), scope="session"), "a")
    main.end_subagent(main.spawn("agent-0", "look"))
    source.agent("agent-0").turn(PLANTED)
    main.end_turn()
    say(main, "system", PLANTED, tools=[extra])
    say(main, "developer", PLANTED)
    say(main, "tool", PLANTED, toolCallId="never called")
    for kind in ("injection", "a_later_kind"):
        say(main, content=PLANTED, origin={"kind": kind})
    parts = [{"type": "text", "text": "more", "meta": {"source": PLANTED}, **extra}, {"type": PLANTED}]
    parts += map(image, (f"https://{PLANTED}", f"file:///{PLANTED}", f"kimi-file://../{PLANTED}"))
    say(main, content=parts, id=PLANTED, origin={"kind": "user", "attachments": [extra]}, **extra)
    thoughts = [{"type": "think", "think": "hm", "encrypted": PLANTED}]
    thoughts += [{"type": "think", "think": PLANTED, "hidden": True}]
    call = {"id": "c", "name": "Read", "arguments": "{}", "extras": extra}
    say(main, "assistant", thoughts, toolCalls=[call], tools=[extra])
    say(main, origin={"kind": "skill_activation", "skillName": extra, "skillPath": PLANTED})
    main.add("plan_mode.enter", id=f"../../{PLANTED}")
    for name in ("AGENTS.md", "agents/main/plans/p.md", "agents/main/tasks/t/output.log", "media/f_1.png"):
        source.file(name, PLANTED)
    directory = source.save()
    state = {"snapshot": extra, "additionalDirs": [PLANTED], "environmentId": PLANTED, "custom": extra}
    state |= {"agents": {"main": extra}, "environmentCwd": str(tmp_path), "lastPrompt": PLANTED, **extra}
    (directory / "state.json").write_text(json.dumps(state_of(directory) | state))

    forked = fork(shutil.make_archive(tmp_path / "export", "zip", directory) if is_zip else directory, home)

    written = contents(forked)
    assert sorted(written) == ["agents/main/wire.jsonl", "state.json"]
    assert PLANTED.encode() not in b"".join(written.values())
    kinds = [each["type"] for each in records(forked)]
    assert set(kinds[1:-2]) == {"turn.prompt", "context.append_message", "turn.ended"}
    assert (kinds[0], kinds[-2], records(forked)[-1]["mode"]) == ("metadata", "forked", "manual")
    assert prompts(forked)[0] == "go"
    assert state_of(forked)["cwd"] == str(tmp_path / "work")
    assert "environmentCwd" not in state_of(forked)


def test_only_files_that_messages_name_are_taken(source, home):
    urls = ["kimi-file://f_1?path=/etc/passwd", f"blobref:image/png;{BLOB}", "data:image/png;base64,AAAA"]
    say(source.main, content=[*map(image, [*urls, "kimi-file://f_absent"])])
    named = ["agents/main/tasks/t/output.log", "agents/main/tasks/t.json", "agents/main/cron/c.json"]
    source.main.tool("Bash", {"command": "ls"}, "".join(f"output_path: /s/{path}\n" for path in named))
    for name in (*named, "media/f_1.png", "media/f_2.png", f"agents/main/blobs/{BLOB}"):
        source.file(name, name)
    source.file("media/meta/f_1.json", json.dumps({"key": f"../{PLANTED}", "mediaType": "image/png"}))
    forked = fork(source.save(), home)
    written = contents(forked)
    assert written.keys() - {"state.json", "agents/main/wire.jsonl"} == {
        named[0],
        "media/f_1.png",
        "media/meta/f_1.json",
        f"agents/main/blobs/{BLOB}",
    }
    assert json.loads(written["media/meta/f_1.json"])["key"] == "f_1.png"
    assert records(forked)[1]["input"] == [
        *map(image, ["kimi-file://f_1", *urls[1:]]),
        {"type": "text", "text": "[image left out of this fork]"},
    ]


@pytest.mark.parametrize("seed", range(20))
def test_it_has_the_sources_context_and_parts_from_it_there(source, home, seed):
    journal = source.journals["main"] = random_journal(seed)
    directory, line = source.save(), random.Random(seed).randint(1, journal.line)
    for point in ((), ("--at", line)):
        forked = fork(directory, home, *point)
        wanted, got = (
            said(run_json("context", *each)["messages"]) for each in ((directory, *point), [forked])
        )
        assert got[: len(wanted)] == wanted
        assert all(text == INTERRUPTED_RESULT for text, _ in got[len(wanted) :])
        assert [each for each in run_json("check", forked) if each["severity"] == "error"] == []
    compared = run_json("compare", directory, fork(directory, home))
    assert (compared["left"]["turns"], compared["right"]["turns"]) == ([], [])


@pytest.fixture
def compacted(source):
    source.main.turn("cleared")
    source.main.clear()
    for name in ("summed up", "kept", "last"):
        source.main.turn(name, tools=[("Bash", {"command": name}, "a")])
        if name == "summed up":
            source.main.compact("the summary")
    return source


def parting(left, right):
    compared = run_json("compare", left, right)
    return compared["left"]["turns"], compared["right"]["turns"]


def test_it_reads_as_the_source_does_and_is_compared_from_its_point(compacted, home):
    directory = compacted.save()
    forked = fork(directory, home, "--at", "t2")
    shown = [
        (each["turnId"], each["prompt"], len(each["steps"])) for each in turns_of(run_json("show", forked))
    ]
    assert shown == [("t1", "summed up", 0), ("t2", "kept", 2)]
    assert (parting(directory, forked), parting(forked, directory)) == (([3], []), ([], [3]))
    cut = fork(directory, home, "--at", "t2.2")
    assert parting(directory, cut) == ([2, 3], [2])
    assert parting(forked, cut) == ([2], [2])
    scene, parent = open_session(cut).present("main"), open_session(directory).present("main")
    line = fork_point(scene, scene.tree.forked_line.now, parent)
    assert run_json("context", directory, "--at", line) == run_json("context", directory, "--at", "t2.2")


def test_a_fork_of_an_undone_branch_parts_where_the_undo_went_back_to(compacted, home):
    compacted.main.undo()
    compacted.main.turn("instead")
    directory = compacted.save()
    assert parting(directory, fork(directory, home, "--branch", "main")) == ([4], [3])


@pytest.mark.parametrize("is_masked", [False, True])
def test_it_says_whose_text_it_is_and_whether_the_model_will_see_masks(source, home, tmp_path, is_masked):
    source.main.turn("use ghp_" + "q7Zt2LmX9vRb4KdW8nHs3YcF6pJu1GeA5oTi")
    run("export", source.save(), "-o", tmp_path / "a.zip", *([] if is_masked else ["--keep-secrets"]))
    notes = " ".join(run_json("fork", tmp_path / "a.zip", "--home", home)["notes"])
    assert "a stranger's text" in notes
    assert ("the model will see masks" in notes) == is_masked
