"""`kimi-vis repair`: repair damaged journals without losing their history."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from vis.disk.errors import SessionError
from vis.features.repair.plan import Mend, RepairPlan
from vis.features.repair.run import Repair
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import ReaderGone, write
from vis.render.figures import count
from vis.render.sanitise import one_line

_LINES_NAMED = 50


@click.command("repair", short_help="Mend damaged journals, keeping every whole record.")
@options.session
@click.option("--write", "writes", is_flag=True, help="Do it, after making a backup beside the journal.")
@click.option("--force", is_flag=True, help="Go ahead where the session only may be running.")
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

    done: list[tuple[RepairPlan, Path | None]] = []
    failures: list[str] = []
    for agent_id in agent_ids:
        try:
            plan = repair.plan(agent_id)
            done.append((plan, repair.write(plan) if writes and plan.mends else None))
        except SessionError as error:
            failures.append(str(error))

    causes = [repair.refusal, *(f"in {plan.relative} {plan.refusal}" for plan, _ in done if plan.refusal)]
    refusals = [f"Kimi Code will not resume this session: {cause}" for cause in causes if cause]
    outcome = "These lines were mended" if failures or refusals else "Repaired"
    report = [line for plan, backup in done for line in _describe(plan, backup, outcome, prefix=prefix)]
    if writes:
        failures += refusals
    else:
        report += [f"{refusal}, which repair cannot mend." for refusal in refusals]
    if not writes and any(plan.mends for plan, _ in done):
        writable = any(plan.mends and not plan.refusal for plan, _ in done)
        advice = "add --write to do this" if writable else "--prefix cuts at the damage instead"
        report.append(f"Nothing was changed: {repair.obstacle or advice}.")
    elif not (failures or refusals or any(plan.mends for plan, _ in done)):
        report.append(f"Nothing to {'cut' if prefix else 'mend'} in {count(len(agent_ids), 'journal')}.")
    # Printed last, so that a pipe that closes early cannot stop a repair halfway through the agents.
    with suppress(ReaderGone):
        write(f"{one_line(line)}\n".encode() for line in report)
    if failures:
        raise SessionError("; ".join(failures))


def _describe(plan: RepairPlan, backup: Path | None, outcome: str, *, prefix: bool) -> Iterator[str]:
    if not plan.mends and not plan.left:
        return
    yield plan.relative
    lost = count(plan.records_cut, "whole record")
    cut = f"cut from here on, which loses {lost}"
    places = [(mend.line, mend.message, cut if prefix else _remedy(plan, mend)) for mend in plan.mends]
    places += [(flaw.line, flaw.message, "left as it is") for flaw in plan.left]
    for line, message, remedy in sorted(places)[:_LINES_NAMED]:
        yield f"  line {line}: {message} → {remedy}"
    if len(places) > _LINES_NAMED:
        yield f"  and {len(places) - _LINES_NAMED:,} more"
    if backup:
        yield f"  {outcome}. The original is now {backup}"
    elif plan.cut_line and not prefix:
        yield f"  On resume, Kimi Code would cut this journal at line {plan.cut_line} and lose {lost}."


def _remedy(plan: RepairPlan, mend: Mend) -> str:
    parts = [
        f"a stand-in for the lost undo that opened {record['branch']} (what it undid is back)"
        if record.get("turns") == 0
        else f"a rebuilt {record['type']} record"
        for record in plan.rebuilt(mend)
    ]
    if placeholders := len(mend.lost) - len(parts):
        parts.append(count(placeholders, "placeholder"))
    if mend.records:
        parts.append(count(mend.records, "record"))
    return " and ".join(parts) or "dropped"
