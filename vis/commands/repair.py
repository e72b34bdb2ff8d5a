"""`kimi-vis repair`: mend damaged journals without losing their history."""

from collections.abc import Iterator
from pathlib import Path

import click

from vis.commands import options
from vis.commands.opening import open_session
from vis.commands.output import write
from vis.render.figures import count
from vis.render.sanitise import one_line
from vis.session.errors import SessionError
from vis.session.repair import Repair
from vis.session.repair_plan import Mend, RepairPlan

_LINES_NAMED = 50
_LEFT = {"bad_branch": "left as it is; Kimi Code may refuse the journal"}


@click.command("repair", short_help="Mend damaged journals, keeping every whole record.")
@options.session
@click.option("--write", "writes", is_flag=True, help="Do it, after making a backup beside the journal.")
@click.option("--force", is_flag=True, help="Overrule the guess that the session is running.")
@click.option("--prefix", is_flag=True, help="Cut at the first unparsable line instead, as Kimi Code does.")
@click.option("--agent", metavar="ID", help="Only this agent.  [default: all]")
@options.home
def command(spec: str, home: Path, writes: bool, force: bool, prefix: bool, agent: str | None) -> None:
    """Say how the journals of a session can be mended; with --write, mend them.

    Kimi Code drops everything after the first line that it cannot parse. This keeps every whole
    record and its number, so that turns and undo branches survive.
    """
    session = open_session(spec, home)
    agent_ids = [session.agent(agent).id] if agent else list(session.agents)
    repair = Repair(session, prefix=prefix, force=force)
    if writes and repair.obstacle:
        raise SessionError(repair.obstacle)

    report: list[str] = []
    failures: list[SessionError] = []
    damaged = 0
    for agent_id in agent_ids:
        try:
            plan = repair.plan(agent_id)
            backup = repair.write(plan) if writes and plan.mends else None
        except SessionError as error:
            failures.append(error)
            continue
        damaged += bool(plan.mends)
        report += _describe(plan, backup, prefix=prefix)

    if damaged and not writes:
        report.append(f"Nothing was changed: {repair.obstacle or 'add --write to do this'}.")
    elif not damaged and not failures:
        report.append(f"Nothing to {'cut' if prefix else 'mend'} in {count(len(agent_ids), 'journal')}.")
    # Printed last, so that a pipe that closes early cannot stop a repair halfway through the agents.
    write(f"{one_line(line)}\n".encode() for line in report)
    if failures:
        raise SessionError("; ".join(map(str, failures)))


def _describe(plan: RepairPlan, backup: Path | None, *, prefix: bool) -> Iterator[str]:
    if not plan.mends and not plan.left:
        return
    yield plan.relative
    lost = count(plan.records_cut, "whole record")
    cut = f"cut from here on, which loses {lost}"
    places = [(mend.line, mend.message, cut if prefix else _remedy(plan, mend)) for mend in plan.mends]
    places += [(flaw.line, flaw.message, _LEFT.get(flaw.code, "left as it is")) for flaw in plan.left]
    for line, message, remedy in sorted(places)[:_LINES_NAMED]:
        yield f"  line {line}: {message} → {remedy}"
    if len(places) > _LINES_NAMED:
        yield f"  and {len(places) - _LINES_NAMED:,} more"
    if backup:
        yield f"  Repaired. The original is now {backup}"
    elif plan.cut_line and not prefix:
        yield f"  On resume, Kimi Code would cut this journal at line {plan.cut_line} and lose {lost}."


def _remedy(plan: RepairPlan, mend: Mend) -> str:
    parts = [f"a rebuilt {record['type']} record" for record in plan.rebuilt(mend)]
    if placeholders := len(mend.lost) - len(parts):
        parts.append(count(placeholders, "placeholder"))
    if mend.records:
        parts.append(count(mend.records, "record"))
    return " and ".join(parts) or "dropped"
