"""The rows of the review list, in the app and from `--review`."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from vis.features.export.request import NOUNS
from vis.features.masking.secrets.review import ReviewItem
from vis.render.row import GOOD, WARN, Row, muted, shortened

_WIDE = 100
"""From this width on, a row has room to say why its value was found."""


def review_title(masked: Sequence[bool]) -> str:
    return f"before you share it: {sum(masked):,} to mask, {len(masked) - sum(masked):,} to keep"


def finding_row(finding: ReviewItem, masked: bool, width: int | None) -> Row:
    """One row of the list. The text around the value is cut first, so that the value stays visible."""
    label, style = ("[x] mask ", GOOD) if masked else ("[ ] keep ", WARN)
    before, value = finding.before, finding.value
    kind = NOUNS[finding.kind] if width is None or width >= _WIDE else ""
    if width is not None:
        room = width - len(label) - len(kind) - 5
        value = shortened(value, max(room * 2 // 3, 8))
        room_before = max((room - cell_len(value)) * 2 // 3, 2)
        while cell_len(before) > room_before:
            before = f"…{before[2:]}"
    return Row(
        [(label, style), " ", muted(before), (f"«{value}»", f"bold {style}"), muted(finding.after)],
        [muted(kind)],
    )


def review_rows(findings: Sequence[ReviewItem], width: int | None) -> Iterator[Row]:
    yield from (finding_row(each, each.masked, width) for each in findings)
    masked = sum(each.masked for each in findings)
    yield Row([f"{masked:,} to mask, {len(findings) - masked:,} doubtful to keep. Nothing was written."])
    if findings:
        yield Row([muted("Change one with --mask TEXT or --keep TEXT.")])
