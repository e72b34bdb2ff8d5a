"""Renderers for what starts or steers a turn, by its origin."""

from transcript.history.bodies import Input
from transcript.wire.messages import CRON_ORIGINS, SKILL_ORIGINS, TASK_ORIGINS, text_of, typed_text
from vis.entries.base import InputView, views
from vis.render.blocks import Block, Heading, Passage


@views.inputs.register("user")
class Typed(InputView):
    def blocks(self, given: Input) -> list[Block]:
        typed, whole = typed_text(given.content, given.origin), text_of(given.content)
        added: list[Block] = (
            [Heading("as the model got it"), Passage("output", whole)] if typed != whole else []
        )
        return [Passage("output", typed), *added]


@views.inputs.register(*SKILL_ORIGINS)
class Skill(InputView):
    tag = "skill"


@views.inputs.register(*TASK_ORIGINS)
class Notification(InputView):
    tag = "notified"


@views.inputs.register(*CRON_ORIGINS)
class Scheduled(InputView):
    tag = "cron"


@views.inputs.register("retry")
class Rerun(InputView):
    tag = "retry"
