"""A diff as it is drawn: highlighted, with changed words marked, side by side where there is room."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from rapidfuzz import fuzz
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from transcript.line_edits import line_edits
from vis.render.rich_text import highlighted
from vis.render.row import BAD, GOOD, LIVE, MUTED
from vis.render.sanitise import one_line, plain

SIDE_BY_SIDE_WIDTH = 110
_RANGE = re.compile(r"@@ -(\d+),\d+ \+(\d+),\d+ @@")
_WORD = re.compile(r"\w+|\s+|.")
_STYLES = {"+": GOOD, "-": BAD}
_LOOKED_AHEAD = 8
_MIN_SIMILARITY = 55
"""Lines that are less similar than this, in percent, get no marks on their words."""


class _Line(NamedTuple):
    mark: str
    text: Text
    old: int | None = None
    new: int | None = None


class DiffPiece:
    """Some lines of a diff's text. They have numbers if that text starts with a hunk's range."""

    def __init__(self, diff: str, start: int, stop: int, language: str) -> None:
        self._rows = diff[start:stop].split("\n")
        if start and diff[start - 1] != "\n":
            self._rows[0] = diff[diff.rfind("\n", 0, start) + 1] + self._rows[0]
        self._language = language
        self._old = self._new = self._digits = 0
        if found := _RANGE.match(diff):
            shared, removed, added = (
                diff.count(f"\n{mark}", 0, diff.rfind("\n", 0, start + 1) if start else 0) for mark in " -+"
            )
            self._old, self._new = int(found[1]) + shared + removed, int(found[2]) + shared + added
            self._digits = max(len(str(max(int(found[1]), int(found[2])) + diff.count("\n"))), 3)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, lines = options.max_width, self._lines()
        marks = {line.mark for line in lines}
        is_split = width >= SIDE_BY_SIDE_WIDTH and (" " in marks or {"+", "-"} <= marks)
        for is_change, group in groupby(lines, lambda line: line.mark in "+-\\"):
            run = [*group]
            removed, added = ([line for line in run if line.mark == mark] for mark in "-+")
            pairs = [*_paired(removed, added)] if is_change else [(line, line) for line in run]
            if not is_split:
                for line in run:
                    yield from self._cell(console, line, line.new or line.old, width)
                continue
            for left, right in pairs:
                yield from self._pair(console, left, right, width)
            yield from (line.text for line in run if line.mark == "\\")

    def _lines(self) -> list[_Line]:
        bodies = [
            plain(row[1:].replace("\r", "␍").replace("\ufeff", "␂")).replace("\n", "␤") for row in self._rows
        ]
        kept = [body for row, body in zip(self._rows, bodies, strict=True) if row[:1] in " +"]
        coloured = iter(highlighted("\n".join(kept), self._language))
        lines, old, new = [], self._old, self._new
        for row, body in zip(self._rows, bodies, strict=True):
            mark = row[:1] or " "
            if mark not in " +-":
                lines.append(_Line(mark if mark == "\\" else "@", _remark(row)))
                continue
            text = Text(body.expandtabs(4), BAD) if mark == "-" else next(coloured, Text())
            if mark == "+":
                text.style = GOOD
            lines.append(_Line(mark, text, None if mark == "+" else old, None if mark == "-" else new))
            old, new = old + (mark != "+"), new + (mark != "-")
        return lines

    def _pair(self, console: Console, left: _Line | None, right: _Line | None, width: int) -> Iterator[Text]:
        if left and left.mark == "@":
            yield from self._cell(console, left, None, width)
            return
        half = (width - 3) // 2
        lefts = self._cell(console, left, left.old, half) if left else []
        rights = self._cell(console, right, right.new, half) if right else []
        for one, other in zip_longest(lefts, rights, fillvalue=Text()):
            yield Text.assemble(one, " " * (half - one.cell_len), (" │ ", MUTED), other)

    def _cell(self, console: Console, line: _Line, number: int | None, width: int) -> list[Text]:
        if line.mark not in " +-":
            line.text.truncate(width, overflow="ellipsis")
            return [line.text]
        style = _STYLES.get(line.mark, MUTED)
        gutter = f"{number or '':>{self._digits}} " if self._digits else ""
        pieces = line.text.wrap(console, max(width - len(gutter) - 2, 1), overflow="fold") or [Text()]
        leads = [
            gutter + line.mark,
            *[" " * len(gutter) + ("┆" if line.mark != " " else " ")] * (len(pieces) - 1),
        ]
        return [
            Text.assemble((lead, f"bold {style}" if line.mark != " " else style), " ", piece)
            for lead, piece in zip(leads, pieces, strict=True)
        ]


def _remark(row: str) -> Text:
    """A hunk's header or another remark. A range with text after it is dropped: lines have numbers."""
    found = _RANGE.match(row)
    shown = f"@@{row[found.end() :]}" if found and row[found.end() :] else row
    return Text(one_line(shown), LIVE if row.startswith("@") else MUTED)


def _paired(removed: list[_Line], added: list[_Line]) -> Iterator[tuple[_Line | None, _Line | None]]:
    """Each removed line beside the added one that it became, with the changed words marked in both."""
    waiting: list[_Line] = []
    start = 0
    for old in removed:
        nearby = [line.text.plain.strip() for line in added[start : start + _LOOKED_AHEAD]]
        similarity = [fuzz.ratio(old.text.plain.strip(), each) for each in nearby]
        if max(similarity, default=0) < _MIN_SIMILARITY:
            waiting.append(old)
            continue
        at = start + similarity.index(max(similarity))
        _mark_words(old.text, added[at].text)
        yield from zip_longest(waiting, added[start:at])
        yield old, added[at]
        waiting, start = [], at + 1
    yield from zip_longest(waiting, added[start:])


def _mark_words(old: Text, new: Text) -> None:
    old_words, new_words = _WORD.findall(old.plain), _WORD.findall(new.plain)
    old_at = new_at = 0
    for kind, old_start, old_stop, new_start, new_stop in line_edits(old_words, new_words):
        old_end = old_at + sum(map(len, old_words[old_start:old_stop]))
        new_end = new_at + sum(map(len, new_words[new_start:new_stop]))
        if kind == "changed":
            old.stylize(f"reverse {BAD}", old_at, old_end)
            new.stylize(f"reverse {GOOD}", new_at, new_end)
        old_at, new_at = old_end, new_end
