import json
import os
import random
import shutil
import time
from unittest.mock import Mock

import pytest

from tests.damaged import (
    BOM,
    KEPT_PROMPTS,
    branched,
    flaws,
    line_of,
    lines_in,
    mutated,
    prompts,
    records_in,
    spliced,
    strictly_parsed,
)
from tests.support import fold, open_session, run, run_json, run_process, symlink, turns_of
from transcript.wire.catalogue import PLACEHOLDER
from vis.demo.builder.session import SessionBuilder
from vis.disk.errors import SessionError
from vis.features.repair.run import Repair

BACKUP = "wire.jsonl.before-repair-1"


def cut(line):
    return line[:30] + b"\n"


def placeholder(line):
    return b'{"type":"kimi-vis.lost","line":%d}\n' % line


def damage(built, change=cut, line=3, count=1):
    if not built.main.last_prompt:
        branched(built.main)
    built.save()
    data = spliced(built.main, line, change, count)
    built.wire().write_bytes(data)
    return data


def repaired(built, *options):
    result = run("repair", built.directory, "--write", *options)
    assert result.exit_code == 0, result.exception
    return built.wire().read_bytes()


def refusal(*arguments):
    error = run("repair", *arguments, "--write").exception
    assert isinstance(error, SessionError), error
    return str(error)


def beside(wire):
    return {path.name: path.read_bytes() for path in wire.parent.glob("wire.jsonl*")}


def test_without_write_it_only_reports(built):
    data = damage(built, lambda a, b: b"junk\n" + a[:30] + b, count=2)
    after = built.main.line - 3
    assert run("repair", built.directory).stdout.splitlines() == [
        "agents/main/wire.jsonl",
        "  line 3: line is not JSON → dropped",
        "  line 4: line holds more than its record; 1 whole record recovered → 1 placeholder and 1 record",
        f"  On resume, Kimi Code would cut this journal at line 3 and lose {after} whole records.",
        "Nothing was changed: add --write to do this.",
    ]
    assert beside(built.wire()) == {"wire.jsonl": data}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda a, b: cut(a) + b, lambda a, b: placeholder(3) + b),
        (lambda a, b: a[:30] + b, lambda a, b: placeholder(3) + b),
        (lambda a, b: a[:-1] + cut(b), lambda a, b: a + placeholder(3)),
        (lambda a, b: b"overwritten\n" + b, lambda a, b: placeholder(3) + b),
        (lambda a, b: b"null\n" + b, lambda a, b: placeholder(3) + b),
        (lambda a, b: bytes(len(a + b)), lambda a, b: placeholder(3) * 2),
        (lambda a, b: a[:-1] + b, bytes.__add__),
        (lambda a, b: a[:30] + a + b, bytes.__add__),
        (lambda a, b: cut(a) + a + b, bytes.__add__),
        (lambda a, b: b"junk\n \n42\n" + a + b, bytes.__add__),
        (lambda a, b: bytes(900) + a + BOM + b, bytes.__add__),
    ],
)
def test_every_whole_record_keeps_its_bytes_and_its_number(built, change, expected):
    data = damage(built, change, count=2)
    mended = spliced(built.main, 3, expected, 2)
    assert repaired(built) == mended
    assert prompts(mended) == KEPT_PROMPTS
    assert {code for _, code in flaws(mended)} <= {"repaired_line"}
    repaired(built)
    assert beside(built.wire()) == {"wire.jsonl": mended, BACKUP: data}


def test_with_no_later_undo_a_fragment_keeps_its_number_and_junk_does_not(built):
    branched(built.main)
    built.save()
    clean, last = built.main.bytes(), built.main.line
    built.wire().write_bytes(clean + b'{"ty\njunk\n\0\0\n{"type":"torn')
    assert repaired(built) == clean + placeholder(last + 1) + placeholder(last + 4)


def test_sound_lines_and_recovered_records_are_not_rewritten(built):
    odd = b'{ "n": 1.50, "type": "odd", "text": "\\ud83d \\u00e9", "big": 123456789012345678901234567890 }'
    branched(built.main)
    built.save()
    start = BOM + built.main.bytes().replace(b"\n", b"\r\n\n")
    built.wire().write_bytes(start + b"\0" + odd + b'\n{"type":"a","text":"\xff"}\n' + odd)
    assert repaired(built) == start + odd + '\n{"type":"a","text":"\ufffd"}\n'.encode() + odd


def test_a_fragment_glued_to_an_undo_is_counted_by_the_next_undo(built):
    line = line_of(branched(built.main), "agent.switched")
    damage(built, lambda a, b: a[:-1] + cut(b), line, 2)
    assert repaired(built) == spliced(built.main, line + 1, lambda _: placeholder(line))


@pytest.mark.parametrize("generation", [1, 3, 4])
def test_a_destroyed_header_is_replaced_by_a_header(home, generation):
    built = SessionBuilder(home, generation=generation)
    damage(built, line=1)
    assert repaired(built) == built.main.bytes()


@pytest.mark.parametrize("field", ["protocol_version", "created_at", "min_protocol_version"])
def test_a_header_that_kimi_code_would_refuse_is_rebuilt(built, field):
    damage(built, lambda line: json.dumps(json.loads(line) | {field: "?"}).encode() + b"\n", line=1)
    assert f"the header has no valid {field}" in refusal(built.directory, "--prefix")
    assert strictly_parsed(repaired(built)) == built.main.records


@pytest.mark.parametrize("generation", [3, 4])
@pytest.mark.parametrize("change", [cut, lambda line: line[:30], lambda line: bytes(len(line))])
def test_a_destroyed_undo_that_a_later_branch_starts_from_is_rebuilt(home, generation, change):
    built = SessionBuilder(home, generation=generation)
    line = line_of(branched(built.main), "agent.switched")
    damage(built, change, line)
    report = run("repair", built.directory).stdout
    assert "→ a rebuilt agent.switched record" in report
    assert "left as it is" not in report
    built.main.records[line - 1]["time"] = built.main.records[line]["time"]
    if generation == 3:  # its writer leaves the undone `turn.prompt` on the branch, to no effect
        built.main.records[line - 1]["base"]["line"] -= 1
    assert strictly_parsed(repaired(built)) == built.main.records


@pytest.mark.parametrize("mended_before", [False, True])
def test_an_undo_of_which_nothing_is_left_gets_a_stand_in(built, mended_before):
    line = line_of(branched(built.main), "agent.switched")
    data = damage(built, lambda *lost: placeholder(line) * 3 if mended_before else bytes(300), line, 3)
    report = run("repair", built.directory).stdout
    assert "a stand-in for the lost undo that opened b1" in report
    assert "left as it is" not in report
    mended = repaired(built)
    base = {"branch": "main", "line": line - 1}
    stand_in = {"type": "agent.switched", "agentId": "main", "branch": "b1", "reason": "undo", "base": base}
    expected = list(built.main.records)
    expected[line - 1 : line + 2] = [stand_in | {"turns": 0}, *[json.loads(placeholder(line))] * 2]
    assert strictly_parsed(mended) == expected
    assert prompts(data) == prompts(mended) == ["first", "second", *KEPT_PROMPTS[1:]]
    assert {code for _, code in flaws(mended)} == {"repaired_line"}
    assert "undo removed nothing (a stand-in for a lost undo)" in run("show", built.directory).stdout
    assert repaired(built) == mended


def test_a_lost_undo_that_no_branch_starts_from_keeps_its_name_taken(built):
    for prompt in ("first", "second"):
        built.main.turn(prompt)
    built.main.undo()
    built.main.undo()
    damage(built, lambda *lost: bytes(300), line_of(built.main, "agent.switched"), 3)
    names = [each["branch"] for each in strictly_parsed(repaired(built)) if each["type"] == "agent.switched"]
    assert names == ["b1", "b2"]


def test_a_journal_that_would_be_refused_once_mended_is_left_alone(built):
    data = damage(built, lambda *lost: b"", line_of(branched(built.main), "agent.switched"), 3)
    assert "will not resume this session" in refusal(built.directory)
    built.wire().write_bytes(data := data + b'{"torn')
    assert "the undo that opened branch b1 is gone" in refusal(built.directory)
    assert beside(built.wire()) == {"wire.jsonl": data}


def test_no_success_is_reported_beside_a_broken_state_file(built):
    data = damage(built)
    (built.directory / "state.json").write_text("{")
    result = run("repair", built.directory, "--write")
    assert "will not resume this session: state.json cannot be read" in str(result.exception)
    assert "Repaired" not in result.stdout
    assert built.wire().read_bytes() != data


@pytest.mark.parametrize("marker", ["presence/1.json", "../../../locks/sessions/{}.lock"])
def test_a_process_on_another_host_needs_force(built, marker):
    data = damage(built)
    path = (built.directory / marker.format(built.directory.name)).resolve()
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"pid": 1, "hostname": "some-other-host"}))
    assert "another host" in refusal(built.directory)
    assert built.wire().read_bytes() == data
    assert repaired(built, "--force") != data


def test_prefix_cuts_as_kimi_code_does(built):
    data = damage(built, lambda a, b: b"42\n" + a + cut(b), line=9, count=2)
    report = run("repair", built.directory, "--prefix").stdout
    assert (
        f"line 11: record is cut short or garbled → cut from here on, which loses {built.main.line - 10}"
        in report
    )
    repaired(built, "--prefix")
    assert beside(built.wire()) == {"wire.jsonl": b"".join(lines_in(data)[:10]), BACKUP: data}


def test_what_cannot_be_mended_is_said(built):
    damage(built, lambda line: b"")
    assert (
        "1 fewer records before this undo than when it was written → left as it is"
        in run("repair", built.directory).stdout
    )


def test_random_damage_is_repaired_to_plain_json_with_the_records_and_numbers_of_the_reader(built):
    clean = branched(built.main).bytes()
    built.save()
    rebuildable = ("metadata", "agent.switched")
    for seed in range(60):
        data = mutated(clean, random.Random(seed))[0]
        built.wire().write_bytes(data)
        mended = repaired(built)
        records = strictly_parsed(mended)
        kept = [each for each in records if each["type"] not in (PLACEHOLDER, *rebuildable)]
        assert kept == [each for each in records_in(data) if each["type"] not in rebuildable], seed
        if "miscounted_records" not in dict(flaws(data)).values():
            undos = [
                (number, each) for number, each in enumerate(records, 2) if each["type"] == "agent.switched"
            ]
            assert all(each.get("legacyUndoLine", number) == number for number, each in undos), seed
        assert not any(flaw.unparsable for flaw in fold(mended)[0].tree.flaws.values), seed


def test_every_agent_is_repaired_unless_one_is_named(built):
    for name in ("agent-1", "agent-2"):
        built.agent(name).turn("help")
    data = damage(built)
    for name in ("agent-1", "agent-2"):
        built.wire(name).write_bytes(built.agent(name).bytes() + b"junk\n")

    assert repaired(built, "--agent", "agent-1") == data
    assert built.wire("agent-1").read_bytes() == built.agent("agent-1").bytes()
    assert repaired(built) != data
    assert built.wire("agent-2").read_bytes() == built.agent("agent-2").bytes()
    assert "has no agent 'nobody'" in refusal(built.directory, "--agent", "nobody")


def test_an_unreadable_agent_does_not_stop_the_others(built):
    built.agent("agent-1").turn("help")
    damage(built)
    built.wire("agent-1").unlink()
    built.wire("agent-1").mkdir()
    done = run_process("repair", built.directory, "--write")
    assert (done.returncode, done.stderr) == (
        2,
        "kimi-vis: cannot read agents/agent-1/wire.jsonl: not a regular file\n",
    )
    assert built.wire().read_bytes() == spliced(built.main, 3, lambda _: placeholder(3))


def test_a_backup_overwrites_nothing_and_can_be_opened(built):
    data = damage(built)
    earlier = {"wire.jsonl.bak": b"theirs", BACKUP: b"ours"}
    for name, content in earlier.items():
        built.wire().with_name(name).write_bytes(content)
    mended = repaired(built)
    assert beside(built.wire()) == earlier | {"wire.jsonl": mended, "wire.jsonl.before-repair-2": data}
    page = run_json("show", built.wire().with_name("wire.jsonl.before-repair-2"))
    assert [turn["prompt"] for turn in turns_of(page)] == KEPT_PROMPTS


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_journal_and_backup_keep_the_permissions_and_the_owner(built):
    damage(built)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(built.wire(), *owner)
    built.wire().chmod(0o440)
    repaired(built)
    for status in (built.wire().stat(), built.wire().with_name(BACKUP).stat()):
        assert (status.st_mode & 0o7777, status.st_uid, status.st_gid) == (0o440, *owner)


def test_a_running_session_is_refused_even_with_force(built):
    built.presence()
    data = damage(built)
    assert "open in a running process" in refusal(built.directory, "--force")
    assert "Nothing was changed: the session is open" in run("repair", built.directory).stdout
    assert beside(built.wire()) == {"wire.jsonl": data}


def test_a_plan_made_while_a_read_failed_is_not_written(built, monkeypatch):
    data = damage(built, lambda a, b: a[:-1] + b, count=2)
    repair = Repair(session := open_session(built.directory))
    with monkeypatch.context() as patch:
        patch.setattr(session.files, "open", Mock(side_effect=OSError(24, "Too many open files")))
        session.agents["main"].journal._block = (0, b"")
        plan = repair.plan("main")
    with pytest.raises(SessionError, match="could not be read"):
        repair.write(plan)
    assert beside(built.wire()) == {"wire.jsonl": data}


def test_force_overrules_a_guess(home):
    built = SessionBuilder(home, generation=3, start=time.time_ns() // 1_000_000 - 60_000)
    data = damage(built)
    assert "add --force" in refusal(built.directory)
    assert built.wire().read_bytes() == data
    assert repaired(built, "--force") != data


def test_a_zip_and_a_backup_are_reported_on_but_not_written(built, tmp_path):
    data = damage(built)
    archive = shutil.make_archive(tmp_path / "export", "zip", built.directory)
    assert "unpack it" in refusal(archive)
    assert "line 3" in run("repair", archive).stdout
    for backup in (built.wire().with_name("wire.jsonl.bak"), tmp_path / BACKUP):
        backup.write_bytes(data)
        assert "a backup is never changed" in refusal(backup)
        assert backup.read_bytes() == built.wire().read_bytes() == data


def test_a_journal_outside_any_session_is_repaired_where_it_lies(built, tmp_path):
    lone = tmp_path / "wire.jsonl"
    lone.write_bytes(data := damage(built))
    run("repair", lone, "--write")
    assert beside(lone) == {"wire.jsonl": spliced(built.main, 3, lambda _: placeholder(3)), BACKUP: data}


@pytest.mark.parametrize(("inside", "reason"), [(True, "symbolic link"), (False, "leads out of the session")])
def test_a_linked_journal_is_refused(built, tmp_path, inside, reason):
    data = damage(built)
    target = built.wire().rename((built.directory if inside else tmp_path) / "elsewhere")
    symlink(built.wire(), target)
    assert reason in refusal(built.directory)
    assert built.wire().is_symlink()
    assert beside(built.wire()) == {"wire.jsonl": data}


def test_the_report_shows_no_escape_sequence_of_the_session(built):
    line = line_of(branched(built.main), "agent.switched")
    edge = built.main.records[line - 1] | {"branch": "\x1b]0;x\x07[/dim]", "base": {"branch": "?", "line": 4}}
    damage(built, lambda _: json.dumps(edge).encode() + b"\n", line)
    assert f"line {line}: branch [/dim] starts" in run("repair", built.directory).stdout
