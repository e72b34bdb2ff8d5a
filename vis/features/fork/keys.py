"""`B`: forking from the selected row, after showing what would be written."""

from functools import partial
from pathlib import Path

from transcript.forking.cut import line_before_prompt
from transcript.history.positions import line_after, line_before_reply
from vis.disk.errors import DirectoryNeeded, SessionError
from vis.disk.locate import MAIN
from vis.features.fork.plan import ForkPlan
from vis.features.fork.report import question_blocks, rollback_command
from vis.features.fork.write import write_fork
from vis.kit.host import Host
from vis.kit.panel import Ask, Choose, Copy, Reaction, Show, Work
from vis.render.blocks import Detail, note
from vis.render.row import BAD, NAME, WARN
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene


def offer_fork(host: Host) -> Reaction:
    scene, now = host.scene, host.session.agents[MAIN].scene
    if scene is None or now is None:
        return None
    if scene.agent_id != MAIN:
        return "Only the main agent can be forked. Esc goes up to it."
    points = _points(host, scene, now)
    options = [(words, partial(_prepare, host, point, None)) for words, point in points.items()]
    return Choose("fork", options) if options[1:] else options[0][1]()


def _points(host: Host, scene: Scene, now: Scene) -> dict[str, Scene]:
    """Return the fork points for the selected row. A prompt also offers a redo, and a step itself."""
    row, tree, at = host.row, now.tree, host.session.agents[MAIN].scene_at
    place = None if row is None else host.panel.place(scene, row)
    line = place.line if place and place.agent_id == MAIN else None
    named = [] if row is None else host.panel.branches_of(scene, row)
    if line is None or (line == tree.branch.at(line).line and named):
        return {"": scene_of_branch(now, named[0]) if named else scene}
    turn, step = tree.turn_at(line), tree.step_at(line)
    if turn is None or line > (end := line_after(tree, turn)):
        return {"": at(line)}
    name, is_running = now.view.name(turn), now.view.turn_state(turn) == "running"
    points = {f"turn {name} so far, cut off" if is_running else f"after turn {name}": at(end)}
    if step and line > turn.shown_line:
        points[f"before the reply of step {now.view.step_name(step)}"] = at(line_before_reply(tree, step))
    elif turn.origin == "user" and turn.label and not turn.continues:
        before = line_before_prompt(now.view, now.bodies, turn)
        points[f"redo turn {name}: go back to before its prompt"] = at(before)
    return points


def _prepare(host: Host, point: Scene, cwd: str | None) -> Reaction:
    def plan() -> Reaction:
        try:
            planned = ForkPlan(host.session, point, host.home, Path(cwd) if cwd else None)
        except DirectoryNeeded as error:
            return Ask(f"{error.reason}. Work in", partial(_prepare, host, point), cwd or str(Path.cwd()))
        question = Detail("Write this fork?", question_blocks(planned), "Enter writes it · Esc does not")
        return Show(question, partial(_write, host, planned))

    return Work(plan)


def _write(host: Host, plan: ForkPlan) -> None:
    def attempt() -> str | SessionError:
        try:
            return write_fork(plan)
        except SessionError as error:
            return error

    host.background().submit(attempt, partial(_written, host, plan))


def _written(host: Host, plan: ForkPlan, trouble: str | SessionError) -> None:
    """Show the result. The command stays on screen, since not every terminal has a clipboard."""
    if isinstance(trouble, SessionError):
        host.react(Show(Detail("Not forked", [note(str(trouble), BAD)])))
        return
    resume, rollback = plan.destination.resume, rollback_command(plan)
    blocks = [note("Resume it with this command:", ""), note(resume, NAME)]
    blocks += [note(trouble, WARN)] if trouble else []
    if rollback:
        blocks += [
            note("\nEnter copies the one that previews a revert of the later edits:", ""),
            note(rollback, NAME),
        ]
    host.react(Copy(resume, "the command that resumes the fork"))
    host.react(Show(Detail("Forked", blocks), partial(Copy, rollback) if rollback else None))
