"""Rules for work that stopped without an error: a call that was only written out, and a blocked goal."""

import re

from transcript.history.nodes import Call, Reply, Turn
from transcript.history.outcomes.recovery import Recovery
from transcript.history.view import View
from vis.features.problems.model import Finding, Findings
from vis.session.scene import Scene

_WINDOW = 20_000
_CALL_MARKUP = re.compile(
    r"<[|｜]tool[_▁]call[_▁]begin[|｜]>\s{0,9}(?:functions\.)?(?P<a>\w*)"
    r"|<tool_call>\s{0,9}(?:\{\s{0,9}\"name\": ?\"|<function=|(?=\w+\s{0,9}<arg_key>))(?P<b>\w+)"
    r"|<(?:\w{1,9}:)?invoke name=\"(?P<c>\w+)\">|<function=(?P<d>\w+)>|\[TOOL_CALLS\]"
    r"|\bfunctions\.(?P<e>\w+):\d+\s{0,9}(?:<\||\{)"
    r"|^\{\s{0,9}\"(?:name|tool)\": ?\"(?P<f>[A-Z]\w+)\",\s{0,9}\"(?:arguments|parameters|input)\":",
    re.M,
)
_INLINE_CODE = re.compile(r"`[^`\n]{1,300}`")


def call_left_as_text(scene: Scene, turn: Turn) -> Findings:
    """The turn ended on a call's raw markup, which the provider did not turn into a call."""
    view = scene.view
    step = view.last_step(turn)
    frames = view.frames(step) if step and view.has(step.end_line) else []
    if not step or any(isinstance(each, Call) for each in frames) or view.turn_state(turn) != "completed":
        return
    replies = [each for each in frames if isinstance(each, Reply)]
    for is_thinking in (False, True):
        parts = [each for each in replies if each.thinking == is_thinking]
        text = "".join(map(scene.bodies.reply, parts))[-_WINDOW:].rstrip()
        if not text.endswith((">", "}", "]")):  # text after it means that the model talked about a call
            continue
        if found := _CALL_MARKUP.search(_INLINE_CODE.sub("", "".join(text.split("```")[::2]))):
            reason = f"it was written as {'thinking' if is_thinking else 'text'}, and the turn ended there"
            yield Finding(parts[-1].line, 0, "".join(filter(None, found.groups())), reason, step.end_line)
            return


def blocked_goal(scene: Scene, view: View) -> Findings:
    goals, since = view.tree.goal, 0
    for line, goal in zip(goals.lines[: goals.count(view.at)], goals.values, strict=False):
        if goal and goal.status == "blocked":
            since, blocked = since or line, goal
        elif since:
            relief = Recovery(line, "it was taken up again" if goal else "it was cleared")
            yield Finding(since, 0, blocked.objective, blocked.reason, relief=relief)
            since = 0
    if since:
        yield Finding(since, 0, blocked.objective, blocked.reason)
