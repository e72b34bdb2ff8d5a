import random

import pytest

from tests.stories import random_journal
from tests.support import DEMO_NOW, open_session
from transcript.history import journal_end
from transcript.history.nodes import Turn
from transcript.history.outline import place_line, step_of
from vis.demo.builder.session import SessionBuilder
from vis.features.turns.newest import NewestTurns
from vis.features.turns.panel import Turns
from vis.render.row import fit
from vis.session import tail_preview

WIDTH = 1000


@pytest.fixture(autouse=True)
def tail_preview_at_any_size(monkeypatch):
    monkeypatch.setattr(tail_preview, "SMALLEST_JOURNAL", 0)


def cells(row):
    """Each character that is not blank, with its column and style. The final row may add others."""
    painted = [(character, each.style) for each in fit(row, WIDTH) for character in each.text]
    return [(column, *cell) for column, cell in enumerate(painted) if cell[0] != " "]


def unfolded_rows(panel, scene):
    panel.toggle_all(scene, None)
    return panel.rows(scene)


def assert_nothing_is_taken_back(session):
    """Returns the names of the turns that the first screen shows, if there is one."""
    if not session.tail_preview:
        return []
    early, end = session.tail_preview
    newest, turns = NewestTurns(end), Turns()
    shown = [
        (type(row), place_line(row), newest.draw(early, row, WIDTH), newest.detail(early, row))
        for row in unfolded_rows(newest, early)
    ]
    session.load_all()
    whole = session.present("main")
    skipped, rows = end.skipped_lines(whole.bodies), iter(unfolded_rows(turns, whole))
    for kind, line, drawn, detail in shown:
        same = (row for row in rows if (type(row), place_line(row)) == (kind, line + skipped))
        row = next(same, None)
        assert row, f"{drawn} is gone, or out of order"
        final = cells(turns.draw(whole, row, WIDTH))
        lost = "".join(cell[1] for cell in cells(drawn) if cell not in final)
        # A step that turns out to be unusual gets a row of its own, which takes its number.
        step = step_of(row)
        has_step_row = step in turns.rows(whole)
        assert lost in ("", f".{step.ordinal}" if has_step_row else "")
        assert not drawn.right
        assert detail == newest.detail(whole, row)
    assert not any(isinstance(row, Turn) for row in rows), "it lacks the newest turn"
    return [early.view.name(turn) for turn in early.view.turns if end.settles(turn)]


def saved(home, data, *, running=False):
    builder = SessionBuilder(home)
    if running:
        builder.presence()
    directory = builder.save()
    builder.wire().write_bytes(data)
    return open_session(directory, assume_running=True, clock=lambda: DEMO_NOW)


def test_the_whole_fold_takes_back_nothing_wherever_the_journal_is_cut(tmp_path, monkeypatch):
    settled = 0
    for seed in range(150):
        rng = random.Random(seed)
        data = random_journal(seed, turns=12).bytes()
        data = data[: rng.choice([len(data), rng.randrange(len(data) // 2, len(data))])]
        if rng.random() < 0.3:
            start = rng.randrange(len(data) // 2, len(data))
            data = data[:start] + data[start + rng.randrange(300) :]
        monkeypatch.setattr(journal_end, "END_BYTES", (rng.randrange(3_000, 30_000), 60_000))
        session = saved(tmp_path / str(seed), data, running=rng.random() < 0.5)
        settled += bool(assert_nothing_is_taken_back(session))
    assert settled > 60


def journal_of(home, turns, **options):
    journal = SessionBuilder(home, **options).main
    for number in range(turns):
        journal.turn(f"prompt {number}")
    return journal


@pytest.mark.parametrize("generation", [2, 3, 4])
def test_an_undo_within_the_end_is_followed(tmp_path, generation, monkeypatch):
    monkeypatch.setattr(journal_end, "END_BYTES", (20_000,))
    journal = journal_of(tmp_path, 60, generation=generation)
    journal.undo(2)
    journal.undo()
    assert assert_nothing_is_taken_back(saved(tmp_path, journal.bytes()))[-1] == "t56"


def test_it_starts_after_an_undo_that_reaches_into_what_was_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_end, "END_BYTES", (20_000,))
    journal = journal_of(tmp_path, 60)
    journal.undo(50)
    assert saved(tmp_path / "undone", journal.bytes()).tail_preview is None
    journal.turn("again")
    assert assert_nothing_is_taken_back(saved(tmp_path / "again", journal.bytes())) == ["t60"]


@pytest.mark.parametrize(
    "form", [lambda data: b"\xef\xbb\xbf" + data, lambda data: data.replace(b"\n", b"\r\n\n")]
)
def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path, form):
    session = saved(tmp_path, form(journal_of(tmp_path, 4).bytes()))
    assert assert_nothing_is_taken_back(session) == ["t2", "t3"]


def test_turns_that_do_not_go_by_their_recorded_numbers_wait_for_the_whole_fold(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_end, "END_BYTES", (6_000,))
    journal = journal_of(tmp_path, 2)
    journal.turn_id -= 2
    for number in range(20):
        journal.turn(f"counted afresh {number}")
    assert saved(tmp_path, journal.bytes()).tail_preview is None


def test_a_journal_that_was_replaced_meanwhile_takes_over_no_lines(tmp_path):
    session = saved(tmp_path, journal_of(tmp_path, 4).bytes())
    end = session.tail_preview.end
    other = SessionBuilder(tmp_path)
    other.main.turn("another")
    other.save()
    assert end.skipped_lines(session.present("main").bodies) is None
