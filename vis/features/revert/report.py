"""Describes a revert plan as text and as JSON, for the command and the app."""

from pathlib import Path

from transcript.files.changes import Counts, line_counts
from transcript.files.merge import Clash
from transcript.files.operations import BOM, is_utf8
from transcript.values import Json
from vis.entries.file_changes import counts_span, diff_passages
from vis.features.revert.plan import FilePlan, RevertPlan
from vis.render import figures
from vis.render.blocks import Block, Heading, Passage, Words, note
from vis.render.row import BAD, GOOD, MUTED, WARN, Row, Span, muted

_LABELS = {
    "reverted": ("↶ to revert", GOOD),
    "unchanged": ("= unchanged", MUTED),
    "conflict": ("✗ conflict", BAD),
    "unknown": ("? unknown", WARN),
}
_CLASHES_SHOWN = 10
_LINES_SHOWN = 40


def plan_json(plan: RevertPlan, backup: Path | None) -> Json:
    return {
        "written": backup is not None,
        "backup": backup and str(backup),
        "root": str(plan.project.root),
        "files": [
            {"path": each.name, "outcome": each.outcome} | ({"reason": each.reason} if each.reason else {})
            for each in plan.files
        ],
        "notes": [*plan.cautions],
    }


def outcome_blocks(plan: RevertPlan) -> list[Block]:
    """One line for each file."""
    if not plan.files:
        return [note("No Write or Edit changed a file here.", "")]
    return [note(f"in {plan.project.root}"), *map(_outcome_words, plan.files)]


def detail_blocks(plan: RevertPlan) -> list[Block]:
    """Both sides of each conflict, and then each diff."""
    blocks: list[Block] = []
    for file in plan.files:
        for clash in file.clashes[:_CLASHES_SHOWN]:
            blocks += _clash_blocks(file.name, clash)
        if more := file.clashes[_CLASHES_SHOWN:]:
            blocks.append(note(f"… and {figures.count(len(more), 'more conflict')} in this file"))
    for file in plan.changed:
        now, result = file.found.data or b"", file.result or b""
        if now or result:
            is_text = _is_text(now) and _is_text(result)
            sizes = f"Not UTF-8 text: {figures.size(len(now))} becomes {figures.size(len(result))}."
            blocks += [
                Heading(file.name),
                *(diff_passages(file.name, now, result) if is_text else [note(sizes)]),
            ]
    return blocks


def summary(plan: RevertPlan, verb: str) -> str:
    """Return a summary such as `Changed 2 files; 1 left alone`."""
    left = f"; {len(plan.left_alone):,} left alone" if plan.left_alone else ""
    return f"{verb} {figures.count(len(plan.changed), 'file')}{left}"


def _outcome_words(file: FilePlan) -> Words:
    label, style = _LABELS[file.outcome]
    about: Span = muted("its changes are gone already")
    if file.reason:
        about = f"left alone: {file.reason}"
    elif file.outcome == "reverted" and file.result is None:
        about = ("removes the file", WARN)
    elif file.outcome == "reverted" and file.found.data is None:
        about = "brings the file back"
    elif file.outcome == "reverted":
        about = counts_span([Counts(*line_counts(file.found.data or b"", file.result or b""))])
    return Words([(f"{label:<11}  ", style), (file.name, "bold"), "  ", about])


def _clash_blocks(name: str, clash: Clash) -> list[Block]:
    blocks: list[Block] = [Heading(f"conflict in {name}" + (f", line {clash.line}" if clash.line else ""))]
    sides = [("before the change", clash.before), ("after it", clash.written)]
    for label, data in [*sides, ("now", clash.now)] if clash.line else sides:
        lines = data.removeprefix(BOM).decode(errors="replace").replace("\r\n", "\n").splitlines()
        blocks.append(note(f"{label}:" if lines else f"{label}: no lines"))
        if lines:
            shown = "\n".join(f"  {line}" for line in lines[:_LINES_SHOWN])
            blocks.append(Passage("code", shown, name))
        if lines[_LINES_SHOWN:]:
            blocks.append(Row([muted(f"  … {figures.count(len(lines) - _LINES_SHOWN, 'more line')}")]))
    return blocks


def _is_text(data: bytes) -> bool:
    return is_utf8(data) and b"\0" not in data
