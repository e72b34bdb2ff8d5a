"""How a running command is shown: its last lines, its silence and its timeout."""

from transcript.values import Json, as_int
from vis.render import figures
from vis.render.blocks import Block, Heading, Passage, Words, note
from vis.render.row import LIVE, WARN, Span, muted
from vis.session.running_commands import OutputFile, RunningCommand, last_lines
from vis.session.scene import Scene

_DEFAULT_TIMEOUT, _MAX_TIMEOUT = 60, 300
"""In seconds, for a foreground command. Every release describes its Bash tool with these."""
_LATEST_LINES, _MORE_LINES = 4, 40
_PAUSE_MS, _LONG_SILENCE_MS = 2_000, 30_000


def running_spans(scene: Scene, command: RunningCommand, arguments: Json) -> list[Span]:
    if command.is_settled:
        state = _silence(scene, command.outputs[0])
    else:
        state = muted("output unclear" if command.outputs else "")
    asked = as_int(arguments.get("timeout")) or 0
    timeout = min(asked if asked > 0 else _DEFAULT_TIMEOUT, _MAX_TIMEOUT)
    return [state, muted(f"timeout {figures.elapsed(timeout * 1000)}")]


def running_blocks(
    scene: Scene, command: RunningCommand, arguments: Json, inputs: list[Block]
) -> list[Block]:
    """The newest lines come before the `inputs`, so that a pane of five lines shows them."""
    state, timeout = running_spans(scene, command, arguments)
    running = f"running {figures.elapsed(max(scene.session.clock() - command.started, 0))}"
    silence = [" · ", state] if command.is_settled else []
    blocks: list[Block] = [Words([(running, LIVE), *silence, " · ", timeout])]
    if not command.outputs:
        return [*blocks, note("No output file has been found for it."), Heading("command"), *inputs]
    if not command.is_settled:
        blocks.append(
            note("Several commands ran at once. The files do not tell which output is its own.", WARN)
        )
    more: list[Block] = []
    for output in command.outputs:
        if not command.is_settled:
            blocks += [Heading(output.task_id), Words([_silence(scene, output)])]
        if lines := last_lines(scene, output, _MORE_LINES):
            blocks.append(Passage("output", "\n".join(lines[-_LATEST_LINES:])))
        if command.is_settled and len(lines) > _LATEST_LINES:
            more = [Heading(f"last {len(lines)} lines"), Passage("output", "\n".join(lines))]
    return [*blocks, Heading("command"), *inputs, *more]


def _silence(scene: Scene, output: OutputFile) -> Span:
    silent = max(scene.session.clock() - output.written, 0)
    if output.size and silent < _PAUSE_MS:
        return "printing", LIVE
    words = f"{'silent' if output.size else 'no output'} for {figures.elapsed(silent)}"
    return (words, WARN) if silent >= _LONG_SILENCE_MS else muted(words)
