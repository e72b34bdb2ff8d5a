"""The warnings that go with an answer from a damaged journal."""

from collections.abc import Callable, Iterator

from vis.session.scene import Scene
from vis.session.session import Session

_FLAWS_NAMED = 3
_PASSED_OVER = ("repaired_line", "result_without_call")


def load_all_agents(session: Session, warn: Callable[[str], object]) -> list[Scene]:
    """Each agent's present, with a warning for each damaged journal. Raises SessionError."""
    session.present(session.source.agent, readable=True)
    scenes = session.load_all()
    for scene in scenes:
        for text in flaw_warnings(scene):
            warn(text)
        if trouble := session.agents[scene.agent_id].trouble:
            warn(trouble)
    return scenes


def flaw_warnings(scene: Scene) -> Iterator[str]:
    flaws = [(flaw.line, flaw.message) for flaw in scene.tree.flaws.values if flaw.code not in _PASSED_OVER]
    if torn := scene.view.surroundings.torn_tail:
        flaws.append((torn.line, torn.label))
    for line, message in flaws[:_FLAWS_NAMED]:
        yield f"{scene.agent_id}, line {line}: {message}"
    if len(flaws) > _FLAWS_NAMED:
        yield f"{scene.agent_id}: {len(flaws) - _FLAWS_NAMED:,} more such places; `kimi-vis check` lists them"
