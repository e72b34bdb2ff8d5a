"""`kimi-vis context`: what the model sees."""

from pathlib import Path

import click

from transcript.context.model_context import ContextFold, ModelContext
from transcript.history.positions import line_before_reply
from transcript.values import Json
from vis.features.context.shares import ContextTarget, shares, sized_context, sure_positions
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import print_blocks, print_json, print_lines, print_rows, terminal_width
from vis.session.scene import Scene

_PIPED_WIDTH = 100


@click.command("context", short_help="Print what the model sees.")
@options.session
@options.agent
@options.branch
@options.at
@click.option("--full", is_flag=True, help="Print each text below its row.")
@options.as_json
@options.home
def command(
    spec: str, home: Path, agent: str | None, branch: str | None, at: str | None, full: bool, as_json: bool
) -> None:
    """Print the system prompt, tools and messages of one agent. At a step: before that step's reply."""
    scene = open_scene(open_session(spec, home), agent, branch, at, before_reply=True)
    fold = ContextFold(scene.bodies)
    sized = sized_context(fold, _target(scene), scene.now.view)
    if as_json:
        print_json(_as_json(fold.at(scene.view), sized))
    else:
        _print_text(scene, sized, full=full)


def _as_json(context: ModelContext, sized: ModelContext) -> Json:
    return {
        "system_prompt": context.system_prompt.text,
        "tools": [tool.name for tool in context.tools.declared],
        "tools_on_demand": list(context.tools.on_demand),
        "messages": [stored.message for stored in context.messages],
        "lines": [int(stored.line) for stored in context.messages],
        "positions": context.positions,
        "sure_positions": sure_positions(context),
        "approximate": context.approximate,
        "estimated_tokens": _sizes(context),
        "tokens": _sizes(sized),
    }


def _sizes(context: ModelContext) -> Json:
    return {
        "total": context.tokens,
        "system_prompt": context.system_prompt.tokens,
        "tools": context.tools.tokens,
        "messages": [stored.tokens for stored in context.messages],
        "results_by_tool": {share.tool: share.tokens for share in shares(context) if share.tool},
    }


def _target(scene: Scene) -> ContextTarget:
    step = None if scene.is_present else scene.tree.step_at(scene.view.at)
    return ContextTarget(
        scene.view, step if step and scene.view.at == line_before_reply(scene.tree, step) else None
    )


def _print_text(scene: Scene, context: ModelContext, *, full: bool) -> None:
    from vis.features.context.heading import context_heading
    from vis.features.context.message_rows import numbered_parts, part_detail, part_row
    from vis.render.row import Row, fit

    target, width = _target(scene), terminal_width() or _PIPED_WIDTH
    # The size of a request is measured only after its reply.
    heading = context_heading(scene.now if target.step else scene, target, context)
    print_rows([*heading.rows(width), Row([])])
    for part, position in numbered_parts(context):
        print_lines([fit(part_row(scene, part, heading.total, position), width)])
        if full:
            print_blocks(part_detail(scene, part).blocks, 4)
