"""The text of a plan, wherever its release kept it."""

from vis.features.plans.model import Plan, Revision, reviewed_text
from vis.session.scene import Scene
from vis.session.side_files import MAX_SHOWN_OUTPUT, PlanText, read_plan


def read_revision(scene: Scene, revision: Revision) -> PlanText:
    if revision.marker:
        return read_plan(scene, revision.marker, revision.review)
    return PlanText(reviewed_text(scene.view, scene.bodies, revision.review) if revision.review else "")


def read_draft(scene: Scene, plan: Plan) -> str:
    """The working copy is edited in place, so it says nothing of the past."""
    path = f"agents/{scene.agent_id}/plans/{plan.id}.md"
    return (scene.session.files.read_text(path, limit=MAX_SHOWN_OUTPUT) or "") if scene.is_present else ""
