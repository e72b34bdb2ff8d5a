"""The number of Review's findings, beside its name among the tabs."""

from functools import partial

from vis.features.problems.finder import problems_of
from vis.features.review.model import is_finding
from vis.kit.host import Extension, Host
from vis.kit.panel import Position, session_version
from vis.render.row import WARN, Span
from vis.session.scene import Scene


class ReviewBadge(Extension):
    badge_panel = "Review"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._counting = host.background()
        self._counted: object = None
        self._count = 0

    def badge(self) -> Span:
        scene = self.host.scene
        if scene and self._counted != (version := session_version(scene)):
            self._counted = version
            self._counting.submit(partial(_count_findings, scene), self._show_count, asked=False)
        return (f"⚑ {self._count:,}", f"bold {WARN}") if self._count else ""

    def badge_clicked(self) -> Position:
        return self.host.position._replace(panel="Review")

    def _show_count(self, count: int) -> None:
        if count != self._count:
            self._count = count
            self.host.show_header()


def _count_findings(scene: Scene) -> int:
    """Repeats count once, as they share a row in Review."""
    return len({each.kind for each in problems_of(scene.session).at(scene) if is_finding(each)})
