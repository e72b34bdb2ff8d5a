"""Describes a fork's content and consequences, for the command and the app."""

from transcript.history.positions import line_after
from vis.disk.locate import MAIN
from vis.disk.recorded_paths import last_part
from vis.features.fork.plan import ForkPlan
from vis.kit.shell import shell_command
from vis.render import figures
from vis.render.blocks import Block, Facts, Words
from vis.render.row import NAME, WARN, Row


def plan_blocks(plan: ForkPlan) -> list[Block]:
    places = [("works in", plan.destination.cwd), ("folder", str(plan.destination.path))]
    blocks = _blocks([*_facts(plan), *places], cautions(plan))
    if command := rollback_command(plan):
        blocks.append(Words(["  This previews taking those edits back, and with --write does it:"]))
        blocks.append(Words(["  ", (command, NAME)]))
    return blocks


def question_blocks(plan: ForkPlan) -> list[Block]:
    """The plan for the app's dialog. It has no commands, and a path only if the directory is a new one."""
    destination = plan.destination
    is_elsewhere = destination.is_moved or destination.is_foreign
    place = "works in", destination.cwd if is_elsewhere else last_part(destination.cwd)
    return _blocks([*_facts(plan), place], cautions(plan, with_commands=False))


def _blocks(facts: list[tuple[str, str]], warnings: list[str]) -> list[Block]:
    return [Facts(facts), Row([]), *(Words([("! ", WARN), each]) for each in warnings)]


def _facts(plan: ForkPlan) -> list[tuple[str, str]]:
    subagents = len(plan.journals) - 1
    held = [figures.count(plan.turn_count, "turn"), figures.count(subagents, "subagent") if subagents else ""]
    held += [
        f"{figures.size(plan.size)} of journal",
        figures.count(len(plan.files), "other file") if plan.files else "",
    ]
    return [
        ("title", plan.title),
        ("goes on", _point_words(plan)),
        ("holds", ", ".join(filter(None, held))),
        ("without", _dropped(plan)),
    ]


def rollback_command(plan: ForkPlan) -> str:
    """The command that previews a revert of the later edits. Empty if it would not fit the fork."""
    if not plan.later_changes.left_changed or plan.destination.is_moved or _has_busy_subagent(plan):
        return ""
    words = ["kimi-vis", "revert", *plan.session.source.arguments(), "--after", str(plan.scene.view.at)]
    return shell_command([*words, "--cwd", plan.destination.cwd] if plan.destination.is_foreign else words)


def _has_busy_subagent(plan: ForkPlan) -> bool:
    """Whether a subagent was working at the fork point. Its later edits count for an earlier turn."""
    return any(copy.is_mid_turn for agent_id, copy in plan.journals.items() if agent_id != MAIN)


def cautions(plan: ForkPlan, *, with_commands: bool = True) -> list[str]:
    lines = ["`kimi -c` in that directory now takes the fork."]
    lines += plan.foreign.notes() if plan.foreign else []
    return [*lines, f"Working files are not rolled back. {_later_words(plan, with_commands)}".rstrip()]


def _later_words(plan: ForkPlan, with_commands: bool) -> str:
    files, calls = plan.later_changes.left_changed, plan.later_changes.shell_calls
    if _has_busy_subagent(plan) and not plan.scene.is_present:
        return "A subagent was at work at that point; `kimi-vis files` lists what the session changed."
    unseen = f"{figures.count(calls, 'shell or other call')} may have changed"
    if not files:
        return f"After that point, {unseen} some." if calls else ""
    later = f"Write and Edit changed {figures.count(len(files), 'file')} after that point"
    later += f", and {unseen} more." if calls else "."
    if not with_commands or rollback_command(plan):
        return later
    listing = ["kimi-vis", "files", *plan.session.source.arguments(), "--after", str(plan.scene.view.at)]
    return f"{later} `{shell_command(listing)}` lists them."


def _point_words(plan: ForkPlan) -> str:
    view = plan.scene.view
    where = f"line {view.at:,}" + (
        f", branch {view.branch.name}" if plan.scene.tree.branch.values[1:] else ""
    )
    if (turn := view.last_turn) is None:
        return f"before the first turn ({where})"
    goes_on = view.at < line_after(view.tree, turn) or plan.scene.now.view.turn_state(turn) == "running"
    is_inside = plan.journals[MAIN].is_mid_turn and goes_on
    place = f"in {view.name(turn, view.last_step(turn))} of" if is_inside else f"after {view.name(turn)}"
    return f'{place} "{turn.label[:60]}{"…" if turn.label[60:] else ""}" ({where})'


def _dropped(plan: ForkPlan) -> str:
    """List what the fork leaves out so that nothing runs twice."""
    copies, view = plan.journals.values(), plan.scene.view
    counts = {
        "cron job": sum(len(copy.closing.cron_ids) for copy in copies),
        "running task": sum(copy.closing.running_tasks for copy in copies),
    }
    dropped = [figures.count(number, noun) for noun, number in counts.items() if number]
    return ", ".join([*dropped, *(["the goal"] if view.tree.goal.at(view.at) else [])])
