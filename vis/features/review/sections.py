"""A review as sections of rows, worst first, for the command and for a panel."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vis.disk.locate import MAIN
from vis.features.problems.finder import grouped
from vis.features.problems.problem_rows import place_words
from vis.features.problems.rules.checks import summary_of
from vis.features.review.model import Review
from vis.render import figures
from vis.render.row import BAD, BRANCH, GOOD, NAME, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.actions import Action, last_reply, place_name
from vis.session.undone import is_undone

RISK_WORDS = {
    "force_push": "forced push",
    "delete_branch": "deletes a remote branch",
    "reset_hard": "hard reset",
    "git_clean": "removes untracked files",
    "discard_changes": "discards all changes",
    "no_verify": "skips the hooks",
    "remove_folder": "removes a folder",
    "remove_outside": "removes outside the project",
    "sudo": "runs as root",
    "download_to_shell": "runs a download",
    "drop_data": "drops data",
    "publish": "publishes",
}
_OUTCOME_MARKS = {"passed": ("✓", GOOD), "failed": ("✗", BAD), "unknown": ("?", WARN)}
_QUOTED = 200


class ReviewLine(NamedTuple):
    row: Row
    agent_id: str = MAIN
    line: int = 0
    """Where its evidence is; 0 if it has none."""
    whole: str = ""
    """Text that goes under the row and must not be cut."""
    path: str = ""
    """The file that `u` reverts, if Write or Edit changed it."""


class Section(NamedTuple):
    title: str
    items: Sequence[ReviewLine]


def overview(review: Review) -> list[ReviewLine]:
    """The last reply beside the last check."""
    said = " ".join(unmarked(review.claim.sentence if review.claim else review.reply[:_QUOTED]).split())
    said += "…" if not review.claim and len(review.reply) > _QUOTED else ""
    line = last_reply(review.scene, review.turns[-1])[1] if review.turns else 0
    reply = ReviewLine(Row([muted("Last reply  "), f"“{said}”" if said else muted("none")]), line=line)
    if not (action := review.last_check) or not action.check:
        return [reply, ReviewLine(Row([muted("Last check  none found")]))]
    outcome = action.check.outcome
    summary = summary_of(action) or ("outcome unknown" if outcome == "unknown" else outcome)
    spans: list[Span] = [
        muted("Last check  "),
        _OUTCOME_MARKS[outcome],
        f" {summary}  ",
        muted(action.command),
    ]
    return [reply, _item(review, action, spans)]


def concerns(review: Review) -> list[Section]:
    """What the user should look at. None of these sections is empty."""
    risky = [
        _item(
            review, action, [(", ".join(RISK_WORDS[kind] for kind in kinds), WARN), _failed(action)]
        )._replace(whole=action.command)
        for action, kinds in review.risky
    ]
    tests = [
        _item(
            review, each.action, [(f"{each.how:<9}", "" if each.how == "changed" else WARN), each.path]
        )._replace(path=each.path)
        for each in review.changed_tests
    ]
    todo_line = review.scene.tree.todos.at(review.lines[1]).line
    unread = [
        ReviewLine(Row([call.label], [(place_name(journal, call), NAME)]), journal.agent_id, call.line)
        for journal, call in review.unread_commands
    ]
    sections = (
        Section("Problems", list(_problems(review))),
        Section("Risky commands", risky),
        Section("Tests that were changed", tests),
        Section("Edited after the last check", _paths(review, review.edited_after_check)),
        Section("Written outside the project", _paths(review, review.outside_writes)),
        Section("Commands that could not be understood", unread),
        Section(
            "Open todos", [ReviewLine(Row([f"☐ {title}"]), line=todo_line) for title in review.open_todos]
        ),
    )
    return [section for section in sections if section.items]


def files(review: Review) -> Section:
    items, listed = [], review.file_list
    for change, state in review.files:
        row, loss = listed.row(change), listed.loss_of(change)
        by = loss.by if loss else change.first
        label = ("" if state == "unknown" else state, GOOD if state == "as left" else WARN)
        row = row._replace(right=[*row.right, label])
        items.append(ReviewLine(row, by.journal.agent_id, by.call.line, path=change.path))
    items += (
        ReviewLine(each.row, each.action.agent_id, each.action.call.line) for each in listed.shell_files
    )
    return Section("Files", items)


def is_calm(review: Review) -> bool:
    check = review.last_check and review.last_check.check
    has_moved_on = any(state in ("changed since", "gone") for _, state in review.files)
    return not (concerns(review) or has_moved_on or (check and check.outcome != "passed"))


def files_sentence(review: Review) -> str:
    """How many files changed, and what could not be told of them."""
    count = len(review.files) + len(review.file_list.shell_files)
    parts = [f"{figures.count(count, 'file')} changed" if count else "No file is known to be changed"]
    if unknown := count - sum(state != "unknown" for _, state in review.files):
        parts[0] += f", {'' if unknown == count else f'{unknown:,} '}not compared with the working tree"
    if review.writers:
        parts.append(f"{figures.count(len(review.writers), 'call')} may have changed more")
    if missing := len(review.changes.missing_agents):
        parts.append(f"the work of {figures.count(missing, 'subagent')} could not be read")
    return f"{'; '.join(parts)}."


def _problems(review: Review) -> Iterator[ReviewLine]:
    for group in grouped(review.scene, review.findings):
        head, count = group.head, len(group.problems)
        place = place_words(review.scene, head)
        title = f"⚠ {head.title}{f' ×{count:,}' if count > 1 else ''}"
        undone = "undone" if group.undone == count else ""
        row = Row([(title, WARN), (f"  {head.finding.subject}", "bold")], [(place, NAME), (undone, BRANCH)])
        yield ReviewLine(row, head.agent_id, head.line, head.finding.reason)


def _paths(review: Review, actions: dict[str, Action]) -> list[ReviewLine]:
    return [_item(review, actions[path], [path])._replace(path=path) for path in sorted(actions)]


def _failed(action: Action) -> Span:
    return muted("  (the call failed)" if action.call.failure else "")


def _item(review: Review, action: Action, spans: Sequence[Span]) -> ReviewLine:
    undone = "undone" if is_undone(review.scene, action.agent_id, action.call.line) else ""
    return ReviewLine(Row(spans, [(action.place, NAME), (undone, BRANCH)]), action.agent_id, action.call.line)
