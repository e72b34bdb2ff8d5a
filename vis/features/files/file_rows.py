"""One file at one moment: whether its content is exact, and its lines with their authors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transcript.files.events import FileCall, Moment
from transcript.files.history import Content
from transcript.files.proof import FileState
from transcript.files.versions import Author
from vis.features.files.diff_blocks import doubt_words
from vis.features.files.origins import moment_name, origin_of
from vis.features.files.version_rows import call_detail
from vis.render.blocks import Detail, Passage, Words, note
from vis.render.row import GOOD, MUTED, WARN, Row, Span
from vis.render.sanitise import plain
from vis.session.file_history import file_history
from vis.session.scene import Scene

_PAGE = 200
_DRAWN = 400
"""The most characters of a line that are drawn. No screen is wider."""
_EXPLANATIONS = {
    "before": "This line was there at the session's first Write or Edit of the file.",
    "outside": "No Write or Edit added this line. A shell command, a hook or you wrote it.",
    "unknown": "Its author is not known: a version or a journal is missing, or a call's work was changed.",
}
_GUTTER_STYLES = {"before": MUTED, "outside": WARN, "unknown": WARN}


def content_notes(scene: Scene, name: str, moment: Moment, state: FileState) -> list[Words]:
    history = file_history(scene)
    if state.exact:
        absent = "" if state.exists else ": no such file"
        return [note(f"✓ exact at {moment_name(history, moment)}{absent}", GOOD)]
    missing = history.roster.missing_in(moment.period, moment.period)
    last = history.last_exact(name, moment)
    known = f"Last exact at {moment_name(history, last)}." if last else "It was not exact before either."
    if not is_shown(state):
        guess = "Its content cannot be shown" + (", but `files -o` saves it." if state.data else ".")
    else:
        guess = "This is the best guess." if state.exists else "The best guess is that there is no such file."
    return [note(f"~ not exact: {doubt_words(state.doubt, missing)}", WARN), note(f"{known} {guess}")]


def is_shown(state: FileState) -> bool:
    return state.data is not None and state.doubt != "binary" and b"\0" not in state.data


def content_lines(state: FileState) -> list[str]:
    """Return the file's lines as display text, without line ends."""
    if not state.data or not is_shown(state):
        return []
    lines = state.data.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    return [plain(line.removesuffix("\r")).replace("\n", "␤").expandtabs(4) for line in lines]


def gutter(scene: Scene, author: Author) -> tuple[str, str]:
    if not isinstance(author, FileCall):
        return author, _GUTTER_STYLES[author]
    return origin_of(scene, author.journal, author.call).mark


def gutters(scene: Scene, authors: list[Author]) -> list[tuple[str, str]]:
    """Return the author label of each line, padded to the same width."""
    keys = [*map(_key, authors)]
    named = {key: gutter(scene, author) for key, author in dict(zip(keys, authors, strict=True)).items()}
    width = max((len(text) for text, _ in named.values()), default=0)
    return [(named[key][0].ljust(width), named[key][1]) for key in keys]


def _line_row(author: tuple[str, str], number: int, digits: int, text: Sequence[Span]) -> Row:
    return Row([author, (f" {number:>{digits}} │ ", MUTED), *text])


def blame_rows(scene: Scene, content: Content) -> Iterator[Row]:
    lines = content_lines(content.state)
    for number, (author, line) in enumerate(zip(gutters(scene, content.authors), lines, strict=False), 1):
        yield _line_row(author, number, len(str(len(lines))), [line])


class HighlightedLines:
    """Highlights a file's lines a page at a time, when they are drawn."""

    def __init__(self, lines: list[str], path: str) -> None:
        self._lines, self._path = lines, path
        self._pages: dict[int, list[list[Span]]] = {}
        if lines:
            self.spans(0)  # loads the lexer off the UI thread

    def spans(self, number: int) -> list[Span]:
        from vis.render.rich_text import code_spans

        page, index = divmod(number, _PAGE)
        if page not in self._pages:
            lines = (line[:_DRAWN] for line in self._lines[page * _PAGE : (page + 1) * _PAGE])
            self._pages[page] = code_spans("\n".join(lines), self._path)
        return self._pages[page][index]


class FileLine(NamedTuple):
    path: str
    file: "OpenFile"
    number: int
    """The line's index, from 0."""


class OpenFile(list[FileLine]):
    """A whole file as the rows of a panel."""

    def __init__(self, scene: Scene, path: str, moment: Moment) -> None:
        content = file_history(scene).content(path, moment)
        self.authors, self.data = content.authors, content.state.data or b""
        self.notes = content_notes(scene, path, moment, content.state)
        self._scene, self._path = scene, path
        self._lines = content_lines(content.state)
        self._gutters = gutters(scene, content.authors)
        self._code = HighlightedLines(self._lines, path)
        super().__init__(FileLine(path, self, number) for number in range(len(self._lines)))

    def __eq__(self, other: object) -> bool:
        return self is other

    def draw(self, number: int) -> Row:
        return _line_row(self._gutters[number], number + 1, len(str(len(self))), self._code.spans(number))

    def detail(self, number: int) -> Detail:
        if isinstance(by := self.authors[number], FileCall):
            return call_detail(self._scene, self._path, by)._replace(copy=self._lines[number])
        line = Passage("code", self._lines[number], self._path, number + 1)
        return Detail(
            f"line {number + 1}", [note(_EXPLANATIONS[by], ""), Row([]), line], copy=self._lines[number]
        )

    def first_change(self, by: Author | None) -> int:
        """Return the first line by this author, or else the first changed line."""
        changed = [number for number, each in enumerate(self.authors) if each != "before"]
        own = (number for number in changed if by and _key(self.authors[number]) is _key(by))
        return next(own, changed[0] if changed else 0)

    def next_change(self, number: int, direction: int) -> FileLine | None:
        """The start of the nearest run of changed lines with one author."""
        for at in range(number + direction, len(self) if direction > 0 else -1, direction):
            key = _key(self.authors[at])
            if key != "before" and (not at or key != _key(self.authors[at - 1])):
                return self[at]
        return None


def _key(author: Author) -> object:
    return author.call if isinstance(author, FileCall) else author
