"""`kimi-vis check`: the problems of every agent and branch."""

from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import click

from transcript.values import Json, iso_time
from vis.disk.locate import MAIN
from vis.features.problems.codes import all_codes
from vis.features.problems.finder import SessionProblems, grouped, is_undone, step_name
from vis.features.problems.model import SEVERITIES, Problem
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import ReaderGone, print_blocks, print_json, print_lines, print_rows, terminal_width
from vis.render.sanitise import one_line
from vis.session.scene import Scene


def _fail_on(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> set[str]:
    names = {name.strip() for value in values for name in value.split(",")}
    if unknown := sorted(names - {*SEVERITIES, *all_codes()}):
        close = get_close_matches(unknown[0], [*SEVERITIES, *all_codes()], 1)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise click.BadParameter(f"'{unknown[0]}' is not a severity or a problem code{hint}")
    lowest = max((index for index, severity in enumerate(SEVERITIES) if severity in names), default=0)
    return names | {*SEVERITIES[: lowest + 1]}


def fail_on_option(examples: str) -> Callable[[options.F], options.F]:
    """Give a command `gate`: the severities and codes for which it exits with 1."""
    about = f"Also exit with 1 for any `warning`, or for these codes, such as {examples}."
    return click.option("--fail-on", "gate", metavar="WHAT", multiple=True, callback=_fail_on, help=about)


@click.command("check", short_help="List what went wrong, and any damage.")
@options.session
@fail_on_option("loop,turn_failed")
@options.as_json
@options.home
@click.pass_context
def command(ctx: click.Context, spec: str, home: Path, as_json: bool, gate: set[str]) -> None:
    """List the problems of every agent and branch. The exit status is 1 if a file is damaged."""
    session = open_session(spec, home)
    session.load_all()
    scene = session.present(MAIN)
    problems = SessionProblems(session).at(scene)
    with suppress(ReaderGone):
        if as_json:
            notes = [problem for problem in problems if problem.severity == "info"]
            groups = grouped(scene, (problem for problem in problems if problem.severity != "info"))
            ranked = [problem for group in groups for problem in group.problems]
            print_json([_as_json(scene, problem) for problem in ranked + notes])
        else:
            _print_text(scene, problems)
    ctx.exit(int(any(problem.severity in gate or problem.code in gate for problem in problems)))


def _as_json(scene: Scene, problem: Problem) -> Json:
    return {
        "severity": problem.severity,
        "code": problem.code,
        "agent_id": problem.agent_id,
        "line": int(problem.line) or None,
        "message": one_line(problem.message),
        "at": step_name(scene, problem) or None,
        "time": iso_time(problem.finding.time),
        "undone": is_undone(scene, problem),
        "usage": problem.finding.price.usage.to_json(),
        "duration_ms": problem.finding.price.ms,
    }


def _print_text(scene: Scene, problems: list[Problem]) -> None:
    from rich.segment import Segment

    from vis.features.problems.problem_rows import group_row, tally
    from vis.render.blocks import Words

    groups, width = grouped(scene, problems), terminal_width()
    for group in groups:
        head = group.head
        # Advice about files must be read whole, so it is wrapped rather than cut.
        is_advice = width and not head.undoable and len(head.message) > width - 20
        print_rows([group_row(scene, group, width, with_reason=not is_advice)])
        if is_advice:
            print_blocks([Words([head.finding.reason])], 4)
    print_lines([[Segment(one_line(f"{tally(groups) or 'No problems'}. {_verdict(problems)}"))]])


def _verdict(problems: list[Problem]) -> str:
    def agents_with(code: str) -> str:
        return ", ".join(sorted({problem.agent_id for problem in problems if problem.code == code}))

    cut, unread = agents_with("resume_cut"), agents_with("unreadable_journal")
    would_cut = f"On resume, Kimi Code would cut {f'the journal of {cut}' if cut else 'no journal'}."
    if not unread:
        return would_cut
    unknown = f"The journal of {unread} could not be read, so whether Kimi Code would cut it is unknown."
    return f"{would_cut} {unknown}" if cut else unknown
