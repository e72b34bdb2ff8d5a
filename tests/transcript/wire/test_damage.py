import random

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
    read,
    records_in,
    spliced,
)
from tests.support import fold, rebuild, run_json, turns_of
from vis.demo.builder.session import Journal

# The code, whether Kimi Code cuts there, what becomes of two neighbouring lines, and which of them are lost.
INJURIES = {
    "cut line": ("cut_line", True, lambda a, b: a[:30] + b"\n" + b, [0]),
    "line without its start": ("junk_line", True, lambda a, b: a[-9:] + b, [0]),
    "half glued to whole": ("glued_line", True, lambda a, b: a[:30] + b, [0]),
    "whole glued to half": ("glued_line", True, lambda a, b: a[:-1] + b[:30] + b"\n", [1]),
    "half glued to its retry": ("glued_line", True, lambda a, b: a[:30] + a + b, []),
    "half before its retry": ("cut_line", True, lambda a, b: a[:30] + b"\n" + a + b, []),
    "lost line feed": ("glued_line", True, lambda a, b: a[:-1] + b, []),
    "junk after a record": ("glued_line", True, lambda a, b: a[:-1] + b"}],\n" + b, []),
    "bom inside": ("glued_line", True, lambda a, b: BOM + a + b, []),
    "nuls before": ("nul_bytes", True, lambda a, b: bytes(4096) + a + b, []),
    "nuls between": ("nul_bytes", True, lambda a, b: a[:-1] + bytes(4096) + b, []),
    "line of nuls": ("nul_bytes", True, lambda a, b: bytes(4096) + b"\n" + a + b, []),
    "nuls over two records": ("nul_bytes", True, lambda a, b: a[:9] + bytes(200) + b[-9:], [0, 1]),
    "stray text": ("junk_line", True, lambda a, b: b"Segmentation fault\n" + a + b, []),
    "stray spaces": ("junk_line", True, lambda a, b: b"  \n" + a + b, []),
    "stray value": ("stray_value", False, lambda a, b: b"42\n" + a + b, []),
    "value for a record": ("stray_value", False, lambda a, b: b'{"type":null}\n' + b, [0]),
}


def forks(data):
    """For each undo, the prompts of the turns that lie at or before its branch point."""
    tree = fold(data)[0].tree
    return [
        [turn.label for turn in tree.turns.until(branch.base_line)]
        for branch in (marker.branch for marker in tree.undos.values)
    ]


@pytest.mark.parametrize("generation", [3, 4])
@pytest.mark.parametrize("injury", INJURIES)
def test_damage_costs_only_its_bytes_and_leaves_branch_points_right(injury, generation):
    code, unparsable, change, lost = INJURIES[injury]
    journal = branched(Journal(generation))
    data = spliced(journal, 2, change, 2)
    folded, _ = fold(data)

    assert records_in(data) == [each for index, each in enumerate(journal.records, -1) if index not in lost]
    assert [(f.line, f.code, f.severity, f.unparsable) for f in folded.tree.flaws.values] == [
        (2, code, "error", unparsable)
    ]
    assert folded.reader.numbering.last_number(folded.tree.line) == journal.line
    assert prompts(data) == KEPT_PROMPTS
    assert forks(data) == forks(journal)
    assert [item["line"] for item in rebuild(data)["items"] if item.get("marker") == "damage"] == [2]


@pytest.mark.parametrize("injury", INJURIES)
def test_damage_anywhere_loses_no_other_record_and_no_number(injury):
    _, _, change, lost = INJURIES[injury]
    journal = branched()
    last_undo = line_of(journal, "agent.switched", -1)
    for line in range(1, last_undo - 1):
        data = spliced(journal, line, change, 2)
        kept = [each for index, each in enumerate(journal.records, 1 - line) if index not in lost]
        assert records_in(data) == kept, line
        assert "miscounted_records" not in dict(flaws(data)).values(), line


def test_a_record_keeps_its_branch_when_the_next_one_is_cut_and_glued_to_it():
    journal = branched()
    line = line_of(journal, "turn.prompt", 1) - 1
    data = spliced(journal, line, INJURIES["whole glued to half"][2], 2)
    assert fold(data)[0].tree.undos.values[0].branch.base_line == line


def test_each_undo_settles_the_guesses_before_it():
    journal = branched()
    lines = lines_in(journal.bytes())
    lines[2] = lines[2][:20] + b"\n" + lines[2]
    lines[line_of(journal, "context.undone") - 1] = b"overwritten\n"
    data = b"".join(lines)
    assert [code for _, code in flaws(data)] == ["cut_line", "junk_line"]
    assert forks(data) == forks(journal)


def test_a_line_that_vanished_is_noticed_at_the_next_undo():
    journal = branched()
    data = spliced(journal, 2, lambda line: b"")
    assert flaws(data) == [(line_of(journal, "agent.switched") - 1, "miscounted_records")]
    assert prompts(data) == KEPT_PROMPTS


@pytest.mark.parametrize("base", [{"branch": "nowhere"}, {"branch": "b2"}, {"line": 10**6}, {"line": -4}])
def test_an_unknown_base_or_a_cycle_is_reported_and_costs_no_turn(base):
    journal = branched()
    line = line_of(journal, "agent.switched")
    journal.records[line - 1]["base"] |= base
    assert flaws(journal) == [(line, "bad_branch")]
    assert prompts(journal) == KEPT_PROMPTS


def test_invalid_utf8_costs_one_character():
    journal = branched()
    data = journal.bytes().replace(b"fifth", b"fi\xffth")
    assert prompts(data)[-1] == "fi\ufffdth"
    assert {(each.code, each.unparsable) for each in read(data)[2].values()} == {("invalid_utf8", False)}
    assert flaws(journal.bytes().replace(b"fifth", "fi\ufffdth".encode())) == []


def test_a_cut_at_any_byte_invents_no_record_and_spares_the_one_glued_to_it():
    whole = b'{"type":"from.the.future","time":5}\n'
    for line in lines_in(branched().bytes())[7:18]:
        for cut in range(1, len(line) - 1):
            assert records_in(line[:cut]) == []
            assert records_in(line[:cut] + whole) == [{"type": "from.the.future", "time": 5}]


@pytest.mark.parametrize("tail", [b'{"type":"turn.pro', bytes(5000)])
def test_a_torn_tail_is_shown_at_its_line(built, tail):
    branched(built.main)
    built.save()
    built.wire().write_bytes(built.main.bytes() + tail)
    page = run_json("show", built.directory)
    assert [turn["prompt"] for turn in turns_of(page)] == KEPT_PROMPTS
    assert (page["items"][-1]["marker"], page["items"][-1]["line"]) == ("damage", built.main.line + 1)


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_random_injuries_raise_nothing_and_lose_no_spared_record(generation):
    clean = branched(Journal(generation)).bytes()
    for seed in range(60):
        data, spared = mutated(clean, random.Random(seed))
        found = iter(records_in(data))
        assert all(record in found for record in spared), seed
        rebuild(data)


def test_a_garbled_first_agent_id_does_not_make_the_other_records_foreign():
    assert prompts(branched().bytes().replace(b'"agentId":"main"', b'"agentId":"Main"', 1)) == KEPT_PROMPTS
