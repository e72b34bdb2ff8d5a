"""How approvals and questions read."""

from transcript.history.nodes import Interaction
from transcript.history.view import View
from vis.render import figures
from vis.render.row import BAD, GOOD, WARN

_STYLES = {"approved": GOOD, "answered": GOOD, "rejected": BAD, "pending": f"bold {WARN}"}


def answer_span(view: View, interaction: Interaction, *, with_wait: bool = False) -> tuple[str, str]:
    state, answer = view.interaction_state(interaction), view.happened(interaction.answer)
    text = state
    if answer is None:
        text = (
            f"waiting for {interaction.wanted}" if state == "pending" else f"never got {interaction.wanted}"
        )
    elif with_wait and answer.time > interaction.time > 0:
        text += f" after {figures.duration(answer.time - interaction.time)}"
    if answer and answer.message:
        text += f': "{answer.message}"'
    return text, _STYLES.get(state, WARN)
