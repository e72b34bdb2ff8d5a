import random

import pytest

from tests.damaged import BOM, branched, flaws, lines_in, mutated, read, spliced
from tests.support import fold
from transcript.wire.lines import LineReader, decode_line
from transcript.wire.migrations import Protocol
from vis.demo.builder.session import Journal

A, B = b'{"type":"a"}', b'{"type":"b"}'


def outcome(*chunks):
    reader, records, damage = read(*chunks)
    numbers = [reader.numbering.last_number(line) for line in range(len(reader.ends))]
    return records, damage, list(reader.ends), numbers, reader.torn


def test_lines_end_at_line_feeds_only():
    data = '{"type":"a","text":"\u2028\u2029\x85"}\r\n\n{"type":"b"}\n'.encode()
    records, damage, ends, numbers, torn = outcome(data)
    assert records == [(1, {"type": "a", "text": "\u2028\u2029\x85"}), (3, {"type": "b"})]
    assert (damage, ends, numbers, torn) == ({}, [0, 32, 33, 46], [0, 1, 1, 2], False)


@pytest.mark.parametrize("seed", range(40))
def test_any_cutting_into_reads_gives_the_same_records_and_lines(seed):
    rng = random.Random(seed)
    data = rng.choice([b"", BOM]) + mutated(branched().bytes(), rng)[0][: rng.choice([None, -1, -9])]
    cuts = sorted(rng.sample(range(len(data)), rng.choice([1, 30, 2000])))
    chunks = [data[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    assert outcome(*chunks) == outcome(data)


def test_a_writer_caught_at_any_byte_is_not_taken_for_damage():
    journal = branched()
    data = BOM + journal.bytes().replace(b"\n", b"\r\n")
    damage, records = {}, []
    reader = LineReader(damage.__setitem__)
    for index in range(len(data)):
        records += [*reader.feed(data[index : index + 1]), *reader.pause()]
    assert records == list(enumerate(journal.records, 1))
    assert (damage, reader.misread, reader.ends[-1]) == ({}, False, len(data))


def test_a_last_line_that_goes_on_after_it_was_taken_asks_for_a_fresh_read():
    reader, records, _ = read(A)
    assert (records, reader.misread) == ([(1, {"type": "a"})], False)
    list(reader.feed(B))
    assert reader.misread


def test_records_that_share_a_line_can_be_told_apart_and_read_back():
    assert [(line, line.index) for line, _ in read(A + B + b"\n")[1]] == [(1, 0), (1, 1)]
    assert decode_line(A + B + b"\n") == [{"type": "a"}, {"type": "b"}]


def test_numbers_that_javascript_reads_do_not_cost_the_record():
    _, records, damage = read(b'{"type":"a","far":1e999,"long":' + b"9" * 5000 + b',"plain":[7,0.5]}\n')
    assert (records, damage) == ([(1, {"type": "a", "far": None, "long": None, "plain": [7, 0.5]})], {})


def test_a_wild_undo_number_is_not_taken_for_millions_of_lost_records():
    numbering = read(A + b"\n{\n" + B + b"\n")[0].numbering
    assert numbering.confirm(3, 10**9) == 10**9 - 3
    assert numbering.last_number(3) == 3


def migrated(version, record):
    return Protocol({"type": "metadata", "protocol_version": version, "created_at": 1}).migrate(record)


def test_tool_calls_of_protocol_1_0_are_flattened():
    call = {"type": "function", "id": "c", "function": {"name": "Bash", "arguments": "{}"}}
    record = {"type": "context.append_message", "message": {"role": "assistant", "toolCalls": [call]}}
    flat = {"type": "function", "id": "c", "name": "Bash", "arguments": "{}"}
    assert migrated("1.0", record)["message"] == {"role": "assistant", "toolCalls": [flat]}
    assert migrated("1.1", record)["message"]["toolCalls"] == [call]
    modern = record | {"message": {"toolCalls": [flat]}}
    assert migrated("1.0", modern) == modern


@pytest.mark.parametrize(
    ("version", "fields", "rule"),
    [
        ("1.1", {"action": "run command"}, "Bash"),
        ("1.0", {"action": "stop background task"}, "TaskStop"),
        ("1.1", {"action": "edit file outside of working directory"}, "Write"),
        ("1.1", {"action": "run background command"}, None),
        ("1.1", {"action": "fetch"}, "Tool"),
        ("1.1", {"action": "run command", "sessionApprovalRule": "Bash(ls)"}, "Bash(ls)"),
        ("1.1", {"action": "run command", "result": {"decision": "approved"}}, None),
        ("1.2", {"action": "run command"}, None),
    ],
)
def test_old_session_approvals_get_their_rule(version, fields, rule):
    result = {"decision": "approved", "scope": "session"}
    record = {"type": "permission.record_approval_result", "toolName": "Tool", "result": result} | fields
    assert migrated(version, record).get("sessionApprovalRule") == rule


@pytest.mark.parametrize(
    ("version", "record", "expected"),
    [
        (
            "1.3",
            {"type": "goal.create", "goalId": "g", "objective": "o", "status": "active"},
            {"type": "goal.create", "goalId": "g", "objective": "o", "wallClockResumedAt": 5},
        ),
        (
            "1.0",
            {"type": "goal.account_usage", "goalId": "g", "tokensUsed": 9, "wallClockMs": 2},
            {"type": "goal.update", "tokensUsed": 9, "wallClockMs": 2, "wallClockResumedAt": 5},
        ),
        ("1.2", {"type": "goal.continuation", "turnsUsed": 3}, {"type": "goal.update", "turnsUsed": 3}),
        ("1.3", {"type": "goal.clear", "goalId": "g"}, {"type": "goal.clear"}),
        (
            "1.4",
            {"type": "goal.update", "status": "active", "goalId": "g"},
            {"type": "goal.update", "status": "active", "goalId": "g", "wallClockResumedAt": 5},
        ),
        ("1.4", {"type": "goal.update", "status": "paused", "wallClockMs": 2}, None),
        ("1.4", {"type": "goal.create", "wallClockResumedAt": 1}, None),
        ("1.5", {"type": "goal.create"}, None),
    ],
)
def test_goal_records_are_brought_up_to_date(version, record, expected):
    assert migrated(version, record | {"time": 5}) == (expected or record) | {"time": 5}


@pytest.mark.parametrize(
    ("version", "path", "key"),
    [
        ("1.5", "sessions/b/s/agents/main/plan/p/v2.md", "plan/p/v2.md"),
        ("1.5", "sessions/b/s/agents/other/plan/p/v2.md", None),
        ("1.5", "/etc/hosts", None),
        ("1.10", "sessions/b/s/agents/main/plan/p/v2.md", None),
    ],
)
def test_a_plan_revision_gets_a_key_from_its_own_path_only(version, path, key):
    assert migrated(version, {"type": "plan.revision", "agentId": "main", "path": path}).get("key") == key


@pytest.mark.parametrize(
    ("header", "code", "anchors_goal"),
    [
        (None, "no_header", True),
        ({"protocol_version": "1.5.0", "created_at": 1}, None, False),
        ({"protocol_version": "1.4", "created_at": 1}, None, True),
        ({"protocol_version": "1.10", "created_at": 1}, "newer_protocol", False),
        ({"protocol_version": "0.9", "created_at": 1}, "unknown_protocol", True),
        ({"protocol_version": 1.5, "created_at": 1}, "unknown_protocol", True),
        ({"protocol_version": "1.5"}, "bad_header", False),
    ],
)
def test_the_first_record_selects_the_migrations(header, code, anchors_goal):
    journal = Journal(1, header=False)
    if header:
        journal.raw({"type": "metadata"} | header)
    line = journal.add("goal.create", objective="ship")
    journal.raw({"type": "metadata", "protocol_version": "1.0", "created_at": 2, "resumed": True})
    assert flaws(journal) == ([(1, code)] if code else [])
    assert ("wallClockResumedAt" in fold(journal)[1].record(line)) == anchors_goal


def test_empty_lines_do_not_count_as_records():
    journal = branched()
    data = spliced(journal, 3, lambda line: b"\n\r\n" + line)
    numbering = fold(data)[0].reader.numbering
    assert numbering.last_number(len(lines_in(data))) == journal.line
    assert [numbering.line_through(number) for number in (1, 2, 3)] == [1, 4, 5]
