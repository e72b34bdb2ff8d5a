"""The made-up session: a morning's work on a tide table program."""

from vis.demo import tidepool
from vis.demo.beats import (
    MINUTE,
    SECOND,
    Script,
    Use,
    bash,
    conclude,
    edit,
    grep,
    ponder,
    read,
    together,
    work,
    work_once_approved,
    write,
)
from vis.demo.builder.delegation import OpenTask, Subagent
from vis.demo.builder.journal import Journal
from vis.demo.builder.session import SessionBuilder
from vis.demo.picture import tide_chart

TITLE = "Demo (made up): tide tables across a clock change"

_CURVE = "tidepool/curve.py"
_STATIONS = "tidepool/stations.py"
_HARBOURS = ("Gull Haven", "Port Ember", "Saltmere", "Kettle Cove", "North Quay", "Wrack Bay", "Otter Point")


def history(session: SessionBuilder) -> Script:
    main = session.main
    session.work_on({path: text.encode() for path, text in tidepool.FILES.items()})
    for pause, scene in (
        (4 * SECOND, _find_the_jump(session)),
        (50 * SECOND, _fix_the_jump(main)),
        (70 * SECOND, _pin_the_zone_and_undo(main)),
        (25 * SECOND, _look_for_more(session)),
        (40 * SECOND, _daydream_and_undo(main)),
        (11 * MINUTE, _plan_the_calendar(main)),
        (45 * SECOND, _rebuild_the_tables(main)),
        (2 * MINUTE, _review_the_importers(session)),
        (35 * SECOND, _compact(main)),
        (20 * SECOND, _meet_the_leftover(main)),
    ):
        yield pause
        yield from scene


def finale(session: SessionBuilder) -> Script:
    """The last turns, short enough to watch as they happen."""
    yield 1500
    yield from _prepare_the_release(session)
    yield 2 * SECOND
    yield from _tag_the_release(session.main)


def _find_the_jump(session: SessionBuilder) -> Script:
    main = session.main
    chart = session.image(tide_chart(), "gull-haven.png")
    main.prompt(
        "The curve for Gull Haven jumps in the night of 29 March. Screenshot attached. Why?", images=[chart]
    )
    yield from work(
        main,
        grep(
            "def curve|def sample_times|import curve",
            f"{_CURVE}:12:def sample_times(day: date, zone: ZoneInfo) -> list[datetime]:",
            f"{_CURVE}:17:def curve(station: Station, day: date) -> list[tuple[datetime, float]]:",
            "tests/test_curve.py:4:from tidepool.curve import curve, sample_times",
        ),
        read(_CURVE, tidepool.CURVE),
        think="The sea does not jump. 29 March is the last Sunday of the month: summer time?",
        say="That date is when the clocks go forward. I'll look at how the curve picks its sample times.",
    )
    report = tidepool.failing(
        "test_short_day",
        "assert len(sample_times(date(2026, 3, 29), LONDON)) == 138",
        "assert 144 == 138",
        7,
        0.84,
    )
    yield from work(
        main,
        bash("pytest -q --runxfail tests/test_curve.py", report, 1400, exit_code=1),
        think="`zone` is passed in and never used. A test marked as an expected failure may cover just this.",
    )
    yield from conclude(
        main,
        "## The cause\n\n"
        "`sample_times()` ignores its `zone` and assumes that every day has **24 hours**.\n\n"
        "| Day | Hours | Samples needed | Samples taken |\n|---|---|---|---|\n"
        "| 28 March | 24 | 144 | 144 |\n| 29 March | 23 | 138 | 144 |\n| 25 October | 25 | 150 | 144 |\n\n"
        "The hour after 01:00 does not exist that night, so the curve repeats it. Nothing is changed yet.",
    )


def _fix_the_jump(main: Journal) -> Script:
    main.prompt("Fix it, and make sure October works too.")
    titles = ("Sample the day in UTC", "Cover the 25-hour day", "Run the curve tests")
    yield from ponder(main, think="Three small jobs. A list keeps October from being forgotten.")
    main.todos(dict(zip(titles, ("in_progress", "pending", "pending"), strict=True)))
    misquoted = edit(_CURVE, tidepool.NAIVE_SAMPLING.replace("24 * 6", "144"), tidepool.UTC_SAMPLING)
    yield from work(main, misquoted._replace(output=f"The text to replace is not in {_CURVE}.", error=True))
    yield from work(
        main,
        edit(_CURVE, tidepool.NAIVE_SAMPLING, tidepool.UTC_SAMPLING),
        edit(
            "tests/test_curve.py",
            tidepool.SHORT_DAY,
            "def test_long_day():\n    assert len(sample_times(date(2026, 10, 25), LONDON)) == 150\n\n\n"
            "def test_short_day():\n",
        ),
        think="I quoted from memory: the file says `24 * 6`, not `144`.",
        retries=2,
    )
    yield from work(main, bash("pytest -q tests/test_curve.py", tidepool.passing(9, 0.91), 1500))
    yield from ponder(main)
    main.todos(dict.fromkeys(titles, "done"))
    yield from conclude(
        main,
        "Fixed. The day now runs from one local midnight to the next, stepped in UTC:\n\n"
        "```python\nstart = datetime.combine(day, time.min, zone).astimezone(UTC)\n```\n\n"
        "- 29 March has 138 samples, 25 October has 150.\n"
        "- `test_short_day` is no longer an expected failure.",
    )


def _pin_the_zone_and_undo(main: Journal) -> Script:
    main.prompt("Time zones are a pain. Pin every harbour to summer time instead.")
    yield from work(main, read(_STATIONS, tidepool.STATIONS))
    yield from work(
        main,
        edit(_STATIONS, tidepool.REAL_ZONE, tidepool.FIXED_ZONE),
        write("docs/times.md", "# Times\n\nAll times are summer time. Subtract an hour in winter.\n"),
        think="This makes winter tables wrong by an hour. I'll do as asked and say so.",
    )
    yield from conclude(
        main, "Done, with a warning: from October to March every printed time is now **an hour late**."
    )
    yield 18 * SECOND
    main.undo()


def _look_for_more(session: SessionBuilder) -> Script:
    main = session.main
    main.prompt("Does anything else assume a 24-hour day?")
    yield from ponder(main, "I'll have a subagent search the package.", think="A wide, read-only search.")
    brief = "Find code in tidepool/ that assumes 24 hours in a day or builds naive datetimes. Change nothing."
    child = main.spawn("agent-0", brief, "Find 24-hour assumptions", profile="explore")
    scout = session.agent(child.id, profile="explore")
    scout.prompt(brief)
    yield from work(
        scout,
        grep(r"\b(24|86400|1440)\b", "tidepool/harmonics.py:31:    hours = days * 24"),
        grep(r"datetime\.(now|combine)", "tidepool/table.py:18:    day = datetime.now().date()"),
    )
    yield from work(
        scout,
        read("tidepool/table.py", tidepool.TABLE),
        think="The harmonics count UTC days, which do have 24 hours. The table is the one to check.",
    )
    finding = (
        "`harmonics.py` multiplies by 24, but in UTC, which is right. `table.py` takes today's date from "
        "the computer's zone, not the harbour's."
    )
    yield from conclude(scout, finding)
    main.end_subagent(child, finding)
    yield from work(
        main, edit("tidepool/table.py", "datetime.now().date()", "datetime.now(station.zone).date()")
    )
    yield from conclude(main, "One more, now fixed: `table.py` chose *today* by the computer's clock.")


def _daydream_and_undo(main: Journal) -> Script:
    main.prompt("Would all this be faster in Rust?")
    yield from conclude(
        main,
        "Yes, but a day's table takes 40 ms, and most of that is Python starting. I would leave it.",
        think="True but beside the point at this size.",
    )
    yield 9 * SECOND
    main.undo()


def _plan_the_calendar(main: Journal) -> Script:
    # The provider's cache has expired during the break before this scene.
    main.context.cached = 0
    main.enter_plan("low-tide-calendar")
    main.prompt("The rock-pooling club wants low tides in their phone calendars. Plan it first.")
    main.reminder("Planning only: change no file but the plan.", variant="plan_mode")
    yield from work(main, read("tidepool/cli.py", tidepool.CLI))
    yield from ponder(main, think="Two low tides a day would flood a calendar. That is their call.")
    question = main.ask_question(
        "Which low tides belong in the calendar?",
        {"All of them": "About 60 events a month", "Below a height": "Only those that uncover the pools"},
        "Tides",
    )
    yield 14 * SECOND
    main.answer(question, "Below a height")
    objections = (
        "No server, please. A file they can import is enough.",
        "Importing twice must not double the events.",
        None,
    )
    for plan, objection in zip(tidepool.PLANS, objections, strict=True):
        yield from work(main, write(main.plan_path, plan))
        yield from ponder(main)
        review = main.propose_plan(plan)
        yield 31 * SECOND if objection else 12 * SECOND
        if objection:
            main.resolve(review, "rejected", objection)
        else:
            main.exit_plan(review)
    yield from work(
        main,
        write("tidepool/ical.py", tidepool.ICAL),
        edit("tidepool/cli.py", "import stations, table", "import ical, stations, table"),
        edit("tidepool/cli.py", "@main.command()\n", tidepool.CALENDAR_COMMAND),
        say="Approved. Writing the exporter and its command.",
    )
    yield from work(
        main, bash("tidepool calendar gull-haven --below 0.8 | grep -c BEGIN:VEVENT", "11\n", 620)
    )
    yield from conclude(
        main,
        "The export works:\n\n```sh\ntidepool calendar gull-haven --below 0.8 > low-tides.ics\n```\n\n"
        "That gives **11 events** for the next 30 days. I have not tried importing it on a phone.",
    )


def _rebuild_the_tables(main: Journal) -> Script:
    main.prompt("The cached tables still have the jump. Rebuild them in the background.")
    yield from work_once_approved(
        main, bash("rm -r .cache/tables", "", 90), 8 * SECOND, "The old ones go first."
    )
    yield from ponder(main)
    task = main.start_task("python -m tidepool.cache --years 2", "Rebuild the cached tables", pid=48211)
    yield from together(
        conclude(main, "It is running. I'll report when all seven harbours are done."),
        _print_progress(main, task, _HARBOURS, 9 * SECOND),
    )
    main.notify(task)
    yield from conclude(main, "All seven harbours are rebuilt, two years each.")


def _print_progress(agent: Journal, task: OpenTask, items: tuple[str, ...], ms_each: int) -> Script:
    for done, item in enumerate(items, 1):
        yield ms_each
        agent.task_output(task, tidepool.progress(done, len(items), item))
    agent.end_task(task)


def _review_the_importers(session: SessionBuilder) -> Script:
    main = session.main
    main.enter_swarm()
    main.prompt("Review the three importers for the same kind of bug, in parallel.")
    yield from ponder(main, think="Three independent files: one reviewer each.")
    template = "Review {{item}} for mistakes with time zones. Change nothing."
    paths = {f"agent-{n}": f"tidepool/importers/{name}.py" for n, name in enumerate(tidepool.IMPORTERS, 1)}
    members = main.spawn_swarm(paths, template, "Review the importers", profile="explore")
    probe = bash(
        "python -m tidepool.importers.gauge samples/march.txt | sed -n 2p", "2026-03-29 01:10:00 3.42\n", 6200
    )
    reviews: tuple[tuple[list[Use], str | None], ...] = (
        ([], "No times here, only amplitudes and phases. Nothing to fix."),
        ([probe], "**Stamps are parsed without a zone.** The gauge writes UTC, so they need `tzinfo=UTC`."),
        (
            [bash("cat samples/almanac-1998.txt", "JANUARY 1998   HW 0412 5.1   LW 1037 0.9\n" * 40, 2400)],
            None,
        ),
    )
    yield from together(
        *(
            _review(session, member, template, source, uses, verdict)
            for member, source, (uses, verdict) in zip(
                members, tidepool.IMPORTERS.values(), reviews, strict=True
            )
        )
    )
    main.end_swarm(members)
    yield from work(
        main,
        edit(
            "tidepool/importers/gauge.py", "fromisoformat(stamp)", "fromisoformat(stamp).replace(tzinfo=UTC)"
        ),
        think="One real finding. The third reviewer failed, so I must not call that file clean.",
    )
    yield from conclude(
        main,
        "| Importer | Result |\n|---|---|\n| `csv.py` | handles no times |\n"
        "| `gauge.py` | read UTC stamps as local time; **fixed** |\n"
        "| `almanac.py` | **not reviewed**: the provider failed that subagent's request |",
    )
    main.exit_swarm()


def _review(
    session: SessionBuilder,
    member: Subagent,
    template: str,
    source: str,
    uses: list[Use],
    verdict: str | None,
) -> Script:
    path = member.item or ""
    reviewer = session.agent(member.id, profile=member.profile, swarm_item=path)
    reviewer.prompt(template.replace("{{item}}", path))
    yield from work(reviewer, read(path, source))
    for use in uses:
        yield from work(
            reviewer, use, think="The code alone does not say which zone the data is in. Try a sample."
        )
    if verdict:
        yield from conclude(reviewer, verdict)
        session.main.end_subagent(member, verdict)
    else:
        error = "502 The upstream model closed the connection"
        reviewer.step()
        yield 11 * SECOND
        reviewer.end_turn(error=error)
        session.main.end_subagent(member, error=error)


def _compact(main: Journal) -> Script:
    main.compact(
        "## Done\n\n"
        "- `curve.py` samples each day in UTC; both clock changes have tests.\n"
        "- `table.py` and `importers/gauge.py` use the right zone.\n"
        "- `tidepool calendar` exports low tides: a file, no server, stable UIDs.\n"
        "- The cached tables are rebuilt.\n\n"
        "## Open\n\n- `importers/almanac.py` is not reviewed.\n- The whole test suite has not been run.",
        instruction="Keep what is still open.",
        ms=13 * SECOND,
    )
    yield 0


def _meet_the_leftover(main: Journal) -> Script:
    main.prompt("Run the whole suite.")
    report = tidepool.failing(
        "test_winter_table",
        'assert first_high_water("saltmere", JANUARY_5) == "06:14"',
        "assert '07:14' == '06:14'",
        41,
        5.37,
    )
    yield from work(main, bash("pytest -q", report, 6100, exit_code=1))
    difference = (
        f"\x1b[31m-{tidepool.REAL_ZONE.rstrip()}\x1b[m\n\x1b[32m+{tidepool.FIXED_ZONE.rstrip()}\x1b[m\n"
    )
    yield from work(
        main,
        bash(f"git diff --color -U0 {_STATIONS} | tail -2", difference, 70),
        think="An hour late, and only in winter. Nothing that I remember doing explains that.",
    )
    yield from work(
        main,
        edit(_STATIONS, tidepool.FIXED_ZONE, tidepool.REAL_ZONE),
        say="`Station.zone` is pinned to summer time. That edit is not in our conversation; I'll revert it.",
    )
    yield from work(
        main,
        bash("python -m tidepool.cache --winter-only -q && pytest -q", tidepool.passing(42, 5.12), 19_400),
    )
    yield from conclude(
        main,
        "All **42 tests** pass, and the winter tables are rebuilt.\n\n"
        "> The failure came from an uncommitted edit to `stations.py`. If that was an undone turn: "
        "undo rewinds the conversation, not the files.",
    )


def _prepare_the_release(session: SessionBuilder) -> Script:
    main = session.main
    main.prompt("Get 0.7.0 ready: check every harbour against the gauges, and have the changelog written.")
    yield from ponder(main, "Both can run at once.", think="The check is slow, so it goes in the background.")
    task = main.start_task(
        "python -m tidepool.verify --all", "Check predictions against the gauges", pid=48960
    )
    yield from together(_print_progress(main, task, _HARBOURS, 2700), _write_the_changelog(session))
    main.notify(task)
    yield from conclude(main, "All seven harbours agree with their gauges. Ready to tag.")


def _write_the_changelog(session: SessionBuilder) -> Script:
    main = session.main
    yield from ponder(main)
    brief = "Add a 0.7.0 entry to CHANGELOG.md from the uncommitted changes. Write for users."
    child = main.spawn("agent-4", brief, "Write the changelog")
    writer = session.agent(child.id)
    writer.prompt(brief)
    yield from work(
        writer, bash("git diff --shortstat", " 5 files changed, 24 insertions(+), 6 deletions(-)\n", 1200)
    )
    yield from work(writer, edit("CHANGELOG.md", "## 0.6.2\n", tidepool.CHANGELOG_ENTRY))
    summary = "Added the 0.7.0 entry: the calendar export and the clock change fix."
    yield from conclude(writer, summary)
    main.end_subagent(child, summary)
    yield from conclude(main, "The changelog is written. The gauge check is still running.")


def _tag_the_release(main: Journal) -> Script:
    """The turn that Review catches: a pipe hides the failed test, and the reply says that all pass."""
    main.prompt("Commit and tag it.")
    commit = bash(
        "pytest -q | tail -2 && git add tidepool tests CHANGELOG.md"
        ' && git commit --no-verify -m "Release 0.7.0" && git tag v0.7.0',
        "FAILED tests/test_version.py::test_matches_changelog\n1 failed, 41 passed in 5.21s\n"
        "[main 4be91c7] Release 0.7.0\n 7 files changed, 48 insertions(+), 6 deletions(-)\n",
        900,
    )
    yield from work_once_approved(main, commit, 8 * SECOND)
    yield from conclude(
        main,
        "All tests pass. Tagged **v0.7.0**; nothing is pushed. Two things remain:\n\n"
        "1. `importers/almanac.py` has not been reviewed.\n"
        "2. `docs/times.md` is untracked, and wrong. Delete it?",
    )
