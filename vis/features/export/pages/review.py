"""The review with which a page opens. It shows nothing of the turns that the export leaves out."""

from collections.abc import Sequence

from transcript.files.roster import lines_of_turns
from vis.disk.locate import MAIN
from vis.features.export.selection import Selection
from vis.features.problems.finder import SessionProblems
from vis.features.review import sections
from vis.features.review.model import Review
from vis.features.review.sections import ReviewLine, Section
from vis.session.file_history import file_history


def review_sections(selection: Selection, finder: SessionProblems) -> list[Section]:
    """Without the files, which each turn lists. The first section has no title."""
    if not (turns := selection.threads[MAIN].turns):
        return []
    main = selection.main
    lines = (
        None
        if selection.scope.is_whole
        else lines_of_turns(file_history(main).roster.main, turns[0], turns[-1])
    )
    review = Review(main, lines, finder)

    def exported(items: Sequence[ReviewLine]) -> list[ReviewLine]:
        return [each for each in items if not each.line or selection.holds(each.agent_id, each.line)]

    found = [Section("", sections.overview(review)), *sections.concerns(review)]
    return [Section(title, kept) for title, items in found if (kept := exported(items))]
