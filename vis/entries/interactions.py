"""The texts and styles of approvals and questions."""

from transcript.history.nodes import Interaction
from transcript.history.permissions import AutoReview
from transcript.history.view import View
from vis.render import figures
from vis.render.row import BAD, GOOD, WARN

_STYLES = {"approved": GOOD, "answered": GOOD, "rejected": BAD, "pending": f"bold {WARN}"}
_VERDICTS = {"allow": ("allowed", GOOD), "deny": ("denied", BAD), "escalate": ("escalated", WARN)}


def review_span(review: AutoReview) -> tuple[str, str]:
    verdict, style = _VERDICTS.get(review.decision, (review.decision, WARN))
    return f"auto review {verdict}", style


def after_wait(view: View, interaction: Interaction) -> str:
    """The wait, such as ` after 3s`, if the journal has the times of both request and answer."""
    answer = view.happened(interaction.answer)
    waited = answer.time - interaction.time if answer and interaction.time else 0
    return f" after {figures.duration(waited)}" if waited > 0 else ""


def answer_span(
    view: View, interaction: Interaction, *, with_wait: bool = False, for_session: bool = False
) -> tuple[str, str]:
    state, answer = view.interaction_state(interaction), view.happened(interaction.answer)
    text = f"{state} for the session" if for_session and state == "approved" else state
    if answer is None:
        text = (
            f"waiting for {interaction.wanted}" if state == "pending" else f"never got {interaction.wanted}"
        )
    elif with_wait:
        text += after_wait(view, interaction)
    if answer and answer.message:
        text += f': "{answer.message}"'
    return text, _STYLES.get(state, WARN)
