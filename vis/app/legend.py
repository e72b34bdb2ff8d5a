"""The top of the help: what the marks mean, and the keys that matter on the selected row."""

from collections.abc import Sequence

from vis.render.blocks import Block, Heading, note
from vis.render.keys import shown
from vis.render.row import BAD, BRANCH, NAME, WARN, Row, Span, muted, state_mark
from vis.render.table import padded
from vis.widgets.hints import Hint

_KEYS_SHOWN = 12
_MARKS: list[tuple[Span, str]] = [
    (state_mark("done"), "done"),
    (state_mark("running"), "running"),
    (state_mark("pending"), "waits for you"),
    (state_mark("cancelled"), "cancelled"),
    (state_mark("interrupted"), "cut off, as by a kill"),
    (("1✗", BAD), "1 call failed"),
    (muted("1×"), "1 failed, then recovered"),
    (("~", WARN), "not known exactly"),
    (muted("¶"), "reply"),
    (muted("∴"), "thinking"),
    (muted(".2"), "step 2 starts on this row"),
    (("»", NAME), "input during a turn"),
    (("↶", BRANCH), "undo"),
    (("≡", NAME), "compaction"),
    (("◆", BRANCH), "plan revision"),
    (muted("◇"), "notice, or a new mode"),
    (("↻", WARN), "failed request"),
    (("⚠ ⚑", WARN), "problem, Review's finding"),
]


def legend(hints: Sequence[Hint]) -> list[Block]:
    keys = [((shown(names), f"bold {NAME}"), label) for names, label in hints if names][:_KEYS_SHOWN]
    return [
        Heading("Marks"),
        *_two_columns(_MARKS),
        Heading("Keys here"),
        *_two_columns(keys),
        note("↓ for all keys"),
    ]


def _two_columns(items: Sequence[tuple[Span, str]]) -> list[Row]:
    cells = [[*padded([sign], 6), " ", *padded([meaning], 26)] for sign, meaning in items]
    half = (len(cells) + 1) // 2
    return [Row([span for cell in cells[index::half] for span in cell]) for index in range(half)]
