"""Renderers for what starts or steers a turn, by its origin."""

from transcript.history.bodies import Input
from transcript.wire.messages import CRON_ORIGINS, SKILL_ORIGINS, TASK_ORIGINS, text_of, typed_text
from vis.entries.base import InputRenderer, renderers
from vis.render.blocks import Block, Heading, Passage


@renderers.inputs.register("user")
class TypedInput(InputRenderer):
    def blocks(self, given: Input) -> list[Block]:
        typed, whole = typed_text(given.content, given.origin), text_of(given.content)
        added: list[Block] = (
            [Heading("as the model got it"), Passage("output", whole)] if typed != whole else []
        )
        return [Passage("output", typed), *added]


@renderers.inputs.register(*SKILL_ORIGINS)
class SkillInput(InputRenderer):
    tag = "skill"


@renderers.inputs.register(*TASK_ORIGINS)
class NotificationInput(InputRenderer):
    tag = "notified"


@renderers.inputs.register(*CRON_ORIGINS)
class ScheduledInput(InputRenderer):
    tag = "cron"


@renderers.inputs.register("retry")
class RerunInput(InputRenderer):
    tag = "retry"
