"""What only the journals of two agents together show of a problem."""

from bisect import bisect_right

from transcript.history.nodes import Spend
from transcript.history.recovery import Relief
from transcript.history.runs import asking_line
from transcript.usage import total_usage
from transcript.values import as_text
from vis.disk.locate import MAIN
from vis.render import figures
from vis.session.costs import run_usage
from vis.session.problems.model import Finding, Problem, Rule
from vis.session.problems.passes import Passes, is_open_failure
from vis.session.problems.prices import Price
from vis.session.scene import Scene

END_GRACE_S = 5
"""A request that is under way when its task ends may still be booked."""

SPENT_AFTER_END = Rule("spent_after_end", "warning", "went on after its end", "", lambda scene, nothing: ())
_RESOLVED = "mcp.server_failure_resolved"


def needs_others(problem: Problem) -> bool:
    return problem.finding.run is not None or problem.code == "mcp_failed" or is_open_failure(problem)


def with_others(scene: Scene, problem: Problem, passes: Passes) -> list[Problem]:
    """The problem as the other agents complete it, and any that follows from it."""
    if (owner := scene.peer(problem.agent_id)) is None:
        return [problem]
    if is_open_failure(problem):
        return [problem.relieved(relief) if (relief := passes.relief(scene, problem)) else problem]
    return _subagent(owner, problem) if problem.finding.run else _server(owner, problem)


def _server(owner: Scene, problem: Problem) -> list[Problem]:
    """Servers belong to the session, and it may be the main agent that records a recovery."""
    for agent in filter(None, (owner, owner.peer(MAIN))):
        for line in agent.tree.lines_between(_RESOLVED, problem.line if agent is owner else 0, agent.view.at):
            record, time = agent.bodies.record(line), agent.bodies.time_at(line)
            if record.get("serverName") == problem.finding.subject and (
                agent is owner or time >= problem.finding.time
            ):
                how = as_text(record.get("resolution")) or "resolved"
                return [
                    problem.relieved(
                        Relief(0, f"{how} after {figures.duration(time - problem.finding.time)}")
                    )
                ]
    return [problem]


def _subagent(parent: Scene, problem: Problem) -> list[Problem]:
    assert problem.finding.run
    agent_id, line, ended = problem.finding.run
    if (child := parent.peer(agent_id)) is None:
        return [problem]
    late = _spends_after(parent, child, line, ended + END_GRACE_S * 1000) if ended else []
    wasted = total_usage(spend.usage for spend in late)
    price = Price(run_usage(parent, agent_id, line).minus(wasted), problem.finding.price.ms)
    problem = problem._replace(finding=problem.finding._replace(price=price))
    latest = parent.tree.task_of_agent.get(agent_id)
    info = parent.view.task_info(latest) if latest and parent.view.has(latest.line) else None
    if info and info.state == "completed" and info.call and info.call.line > line:
        problem = problem.relieved(
            Relief(0, f"finished when resumed at {parent.view.step_name(info.call.step)}")
        )
    if not late:
        return [problem]
    ms = child.bodies.time_at(late[-1].line) - ended
    reason = f"{figures.count(len(late), 'request')} after its task had ended"
    first = late[0].step or late[0]
    time = child.bodies.time_at(first.line)
    found = Finding(first.line, time, problem.finding.subject, reason, price=Price(wasted, ms))
    return [problem, SPENT_AFTER_END.problem(agent_id, found)]


def _spends_after(parent: Scene, child: Scene, line: int, time: int) -> list[Spend]:
    """The requests that a run began after a time. One that was resumed is another run."""
    ledger, runs = child.tree.ledger, parent.runs.get(child.agent_id, [])

    def began(spend: Spend) -> int:
        return spend.step.time if spend.step else child.bodies.time_at(spend.line)

    stop = ledger.count(child.view.at)
    later = ledger.values[bisect_right(ledger.values, time, hi=stop, key=began) : stop]
    return [spend for spend in later if asking_line(runs, child.tree, spend.line) == line]
