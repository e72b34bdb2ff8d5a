"""Completes the problems that need the journals of two agents."""

from bisect import bisect_right
from itertools import takewhile

from transcript.history.lookups import server_recoveries
from transcript.history.nodes import Spend
from transcript.history.outcomes.recovery import Recovery
from transcript.history.runs import asking_line
from transcript.usage import total_usage
from transcript.wire.messages import CRON_ORIGINS, TASK_ORIGINS
from vis.disk.locate import MAIN
from vis.features.problems.model import Finding, Problem, SubagentRun
from vis.features.problems.prices import Price
from vis.render import figures
from vis.session.passes import passed_elsewhere
from vis.session.scene import Scene
from vis.session.spending.costs import run_usage

END_GRACE_S = 5
"""A request that is running when its task ends may still record its usage."""


def needs_others(problem: Problem) -> bool:
    found = problem.finding
    return bool(found.run or (found.call and not found.relief)) or problem.code == "mcp_failed"


def with_others(scene: Scene, problem: Problem) -> Problem | None:
    """The problem with what other agents' journals add; None if they show that it is no problem."""
    owner, run = scene.peer(problem.agent_id), problem.finding.run
    child = scene.peer(run.agent_id) if run else None
    if problem.code == "spent_after_end":
        return _spent_after_end(owner, child, run, problem) if owner and child and run else None
    if owner is None:
        return problem
    if problem.finding.call:
        return problem.relieved(passed_elsewhere(owner, problem.finding.call))
    if run:
        return _ended_run(owner, child, run, problem) if child else problem
    return problem.relieved(_server_recovery(owner, problem.finding))


def _server_recovery(owner: Scene, failure: Finding) -> Recovery | None:
    """Find an MCP server's recovery. Agents share servers, so the main agent may have recorded it."""
    for agent in filter(None, (owner, owner.peer(MAIN))):
        after = failure.line if agent is owner else 0
        for time, how in server_recoveries(agent.view, agent.bodies, failure.subject, after):
            if agent is owner or time >= failure.time:
                return Recovery(0, f"{how} after {figures.duration(time - failure.time)}")
    return None


def _ended_run(parent: Scene, child: Scene, run: SubagentRun, problem: Problem) -> Problem:
    late = total_usage(spend.usage for spend in _spends_after(parent, child, run))
    price = Price(run_usage(parent, run.agent_id, run.line).minus(late), problem.finding.price.ms)
    problem = problem._replace(finding=problem.finding._replace(price=price))
    latest = parent.tree.task_of_agent.get(run.agent_id)
    info = parent.view.task_info(latest) if latest and parent.view.has(latest.line) else None
    if info and info.state == "completed" and info.call and info.call.line > run.line:
        return problem.relieved(
            Recovery(0, f"finished when resumed at {parent.view.step_name(info.call.step)}")
        )
    return problem


def _spent_after_end(parent: Scene, child: Scene, run: SubagentRun, suspect: Problem) -> Problem | None:
    if not (late := _spends_after(parent, child, run)):
        return None
    usage, line = total_usage(spend.usage for spend in late), (late[0].step or late[0]).line
    time = child.bodies.time_at(line)
    reason = f"{figures.count(len(late), 'request')} after its task had ended"
    price = Price(usage, max(child.bodies.time_at(late[-1].line) - time, 0))
    relief = Recovery(0, "it cost little") if run.completed and price.weight < 1 else None
    found = Finding(line, time, suspect.finding.subject, reason, price=price, relief=relief)
    return suspect._replace(agent_id=run.agent_id, finding=found)


def _spends_after(parent: Scene, child: Scene, run: SubagentRun) -> list[Spend]:
    """The requests that a subagent began after its run had ended. A resume counts as a new run."""
    if not run.ended:
        return []
    ledger, turns, runs = child.tree.ledger, child.tree.turns, parent.runs.get(child.agent_id, [])

    def began(spend: Spend) -> int:
        return spend.step.time if spend.step else child.bodies.time_at(spend.line)

    def is_unprompted(spend: Spend) -> bool:
        """False for a turn that a new prompt started. Its own tasks and cron jobs are not prompts."""
        turn = turns.latest(spend.line)
        return not turn or turn.time <= run.ended or turn.origin in (*TASK_ORIGINS, *CRON_ORIGINS)

    stop = ledger.count(child.view.at)
    first = bisect_right(ledger.values, run.ended + END_GRACE_S * 1000, hi=stop, key=began)
    later = (ledger.values[index] for index in range(first, stop))
    own = takewhile(lambda spend: asking_line(runs, child.tree, spend.line) == run.line, later)
    return list(filter(is_unprompted, own))
