"""Renderers for what starts or steers a turn, by its origin."""

from transcript.history.bodies import Input
from transcript.wire.messages import CRON_ORIGINS, SKILL_ORIGINS, TASK_ORIGINS, text_of, typed_text
from vis.entries.base import InputRenderer, renderers
from vis.render.blocks import Block, Passage, titled


class TypedInput(InputRenderer):
    def blocks(self, given: Input) -> list[Block]:
        typed, whole = typed_text(given.content, given.origin), text_of(given.content)
        return [Passage("output", typed), *titled("as the model got it", whole if typed != whole else "")]


renderers.inputs.register("user")(TypedInput())
renderers.inputs.register(*SKILL_ORIGINS)(InputRenderer("skill"))
renderers.inputs.register(*TASK_ORIGINS)(InputRenderer("notified"))
renderers.inputs.register(*CRON_ORIGINS)(InputRenderer("cron"))
renderers.inputs.register("retry")(InputRenderer("retry"))
