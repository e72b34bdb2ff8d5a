import json
import os
import random
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.damaged import BOM, mutated
from tests.stories import random_journal
from tests.support import run, run_json
from transcript.wire import usage_skim
from vis.demo.builder.session import SessionBuilder
from vis.disk.survey import skim
from vis.disk.survey.period import parse_moment
from vis.features.usage import spending
from vis.features.usage.report import report
from vis.features.usage.spending import spending_in
from vis.features.usage.usage_rows import UsageTable
from vis.kit.progress import ProgressLine
from vis.render.row import row_text
from vis.session.spending.money import Prices


def moment(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def spend(journal, tokens, **fields):
    journal.add("usage.record", **{"model": "k2", "usage": {"inputOther": tokens, "output": 1}, **fields})


def session(home, name, start, tokens, cwd="/work/a"):
    built = SessionBuilder(home, f"session_{name}", f"About {name}", cwd, start=moment(start))
    spend(built.main, tokens)
    built.save()
    return built


def rows(home, *options):
    found = run_json("usage", "--home", home, *options)
    return [(row["key"], row["sessions"], row["usage"]["inputOther"]) for row in found["rows"]]


@pytest.fixture
def three(home):
    return [
        session(home, "a", "2026-12-31T23:00", 100),
        session(home, "b", "2027-01-02T01:00", 20, "/work/b"),
        session(home, "c", "2027-01-04T12:00", 300),
    ]


@pytest.mark.parametrize(
    ("by", "wanted"),
    [
        ("day", [("2026-12-31", 1, 100), ("2027-01-02", 1, 20), ("2027-01-04", 1, 300)]),
        ("week", [("2026-W53", 2, 120), ("2027-W01", 1, 300)]),
        ("month", [("2026-12", 1, 100), ("2027-01", 2, 320)]),
        ("project", [("/work/a", 2, 400), ("/work/b", 1, 20)]),
        ("model", [("k2", 3, 420)]),
        ("session", [("session_c", 1, 300), ("session_a", 1, 100), ("session_b", 1, 20)]),
    ],
)
def test_each_grouping(home, three, by, wanted):
    assert rows(home, "--by", by) == wanted
    assert run("usage", "--by", by, "--home", home).stdout.splitlines()[-1].split()[:2] == ["total", "423"]


def test_a_project_is_one_row_however_its_directory_was_spelt(home):
    for name, cwd in enumerate(["C:/Shop", "c:\\shop\\", "/work/a", "/work/A"]):
        session(home, name, "2027-01-02T01:00", 40 - name, cwd)
    assert rows(home, "--by", "project") == [("C:/Shop", 2, 79), ("/work/a", 1, 38), ("/work/A", 1, 37)]
    assert len(run_json("list", "--project", "c:/SHOP", "--home", home)) == 2


def test_until_takes_in_the_whole_of_its_day(home, three):
    assert rows(home, "--since", "2027-01-01", "--until", "2027-01-02") == [("2027-01-02", 1, 20)]


@pytest.mark.parametrize(
    "options", [("--since", "soon"), ("--until", "2027-02-30"), ("--since", "1d", "--until", "2d")]
)
def test_a_wrong_period_is_refused(home, options):
    assert run("usage", "--home", home, *options).exit_code == 2


def test_a_period_may_begin_and_end_within_a_day(home):
    built = session(home, "a", "2027-01-02T10:00", 1)
    for tokens in (2, 4, 8, 16):
        built.main.wait(3_600_000)
        spend(built.main, tokens)
    built.save()
    for by in ("day", "model"):
        assert (
            rows(home, "--by", by, "--since", "2027-01-02T10:30", "--until", "2027-01-02T13:30")[0][2] == 14
        )


def test_ages_and_named_days():
    now = moment("2027-01-09T15:00")
    assert parse_moment("7d", now) == moment("2027-01-02T15:00")
    assert parse_moment("today", now) == parse_moment("yesterday", now, is_end=True) == moment("2027-01-09")
    assert parse_moment("2027-01-02T14:30+02:00", now) == moment("2027-01-02T12:30")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be switched")
def test_days_are_local_and_a_session_may_span_two(home):
    built = session(home, "a", "2027-01-02T04:00", 1)
    built.main.wait(2 * 3_600_000)
    spend(built.main, 2)
    built.save()
    os.environ["TZ"] = "EST5"
    time.tzset()
    try:
        assert rows(home) == [("2027-01-01", 1, 1), ("2027-01-02", 1, 2)]
    finally:
        os.environ["TZ"] = "UTC"
        time.tzset()


def test_what_a_fork_inherited_counts_once(home):
    session(home, "a", "2027-01-02", 100)
    fork = session(home, "b", "2027-01-02", 100)
    fork.main.fork()
    spend(fork.main, 7)
    fork.save()
    assert rows(home, "--by", "session") == [("session_a", 1, 100), ("session_b", 1, 7)]
    assert rows(home, "--by", "model") == [("k2", 2, 107)]


def test_estimates_are_marked(home):
    built = session(home, "a", "2027-01-02", 100)
    spend(built.main, 0, usage={"inputOther": 50, "output": 5, "source": "estimated"})
    built.save()
    assert run_json("usage", "--home", home)["rows"][0]["estimated"]["inputOther"] == 50
    assert "~156" in run("usage", "--home", home).stdout


def test_a_record_without_a_time_is_given_no_day(home):
    built = session(home, "a", "2027-01-02", 100)
    with built.wire().open("a") as file:
        file.write('{"type":"usage.record","usage":{"inputOther":5}}\n')
    assert rows(home) == [("2027-01-02", 1, 100), ("unknown", 1, 5)]
    assert rows(home, "--until", "2027-01-03") == [("2027-01-02", 1, 100)]


@pytest.mark.parametrize("seed", range(40))
def test_totals_and_models_are_those_of_stats(home, built, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(skim, "CHUNK", rng.choice([300, 5000, 1 << 20]))
    journal = random_journal(seed)
    if seed % 3 == 0:
        journal.fork()
        journal.turn("after the fork")
    spend(journal, 9, agentId="stranger")
    built.agent("agent-0").turn("help")
    built.save()
    is_damaged = seed % 2
    built.wire().write_bytes(mutated(journal.bytes(), rng)[0] if is_damaged else journal.bytes())
    stats = run_json("stats", built.directory)
    by_day, by_model = (run_json("usage", "--home", home, "--by", by) for by in ("day", "model"))
    assert by_day["total"] == by_model["total"] == stats["total"]["usage"]
    assert by_day["estimated"] == stats["total"]["estimated"]
    assert is_damaged or {row["key"]: row["usage"] for row in by_model["rows"]} == stats["models"]


def test_a_file_from_windows_is_not_damaged(home, three):
    wire = three[0].wire()
    wire.write_bytes(BOM + wire.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    result = run("usage", "--home", home, "--json")
    assert (json.loads(result.stdout)["total"]["inputOther"], result.stderr) == (420, "")


@pytest.mark.parametrize("command", [("usage",), ("calls",), ("search", "walrus")])
def test_damaged_and_unreadable_sessions_are_named_once(home, three, command):
    with three[0].wire().open("ab") as file:
        file.write(b'junk\n{"type":"later"}\n')
    three[1].wire().unlink()
    three[1].wire().mkdir()
    three[2].main.turn("walrus", tools=[("Bash", {"command": "walrus"}, "")])
    three[2].save()
    result = run(*command, "--home", home)
    assert (result.exit_code, bool(result.stdout)) == (0, True)
    assert Counter(line.split(": ")[2] for line in result.stderr.splitlines()) == {
        "session_a": 1,
        "session_b": 1,
    }


def test_a_fault_of_ours_costs_one_session(home, three, monkeypatch):
    read = usage_skim.usage_of_records
    monkeypatch.setattr(
        usage_skim,
        "usage_of_records",
        lambda value: read(value) if value[0]["usage"]["inputOther"] > 20 else 1 / 0,
    )
    result = run("usage", "--home", home, "--json")
    assert json.loads(result.stdout)["total"]["inputOther"] == 400
    assert "session_b: kimi-vis failed on it" in result.stderr


@pytest.mark.parametrize("width", [40, 80, 200])
def test_bars_are_to_scale_and_fit(home, three, width):
    found = report(
        list(spending_in(home, spending.Period(), ProgressLine().observer, with_models=False)),
        "day",
        Prices(),
    )
    lines = [row_text(UsageTable(found, width).row(group)) for group in found.groups]
    assert {len(line) for line in lines} == {width}
    assert lines[0].count("■") == pytest.approx(lines[2].count("■") / 3, abs=1)


def test_progress_shows_on_a_terminal_and_is_wiped(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("vis.kit.progress.QUIET_SECONDS", 0)
    with ProgressLine() as progress:
        progress.observer.on_progress(1, 2000)
    shown, wiped, _ = capsys.readouterr().err.split("\r")
    assert (shown, wiped) == ("reading sessions: 1 of 2,000", " " * len(shown))
