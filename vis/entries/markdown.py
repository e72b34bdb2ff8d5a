"""The turn tree as a Markdown document, from the same rows and details as the app."""

import re
from collections.abc import Iterable, Iterator

from transcript.history.nodes import Reply, Steer, Step, Turn
from transcript.history.outline import Entry
from vis.entries.entry_details import entry_body
from vis.entries.entry_rows import entry_row
from vis.entries.status import heading_rows
from vis.render.blocks import Block, Heading, Passage, block_text
from vis.render.row import Row, row_text, state_mark
from vis.render.sanitise import plain
from vis.session.scene import Scene

_SPECIAL = re.compile(r"([\\`*_\[\]<>|~&#!])")
_BACKTICKS = re.compile("```+")
_LOADS_SOMETHING = re.compile(
    r"""
    (?P<harmless>
        \\.                                                    # an escape
      | (?<!`)(?P<ticks>`+)(?!`) .+? (?<!`)(?P=ticks)(?!`)     # a code span
    )
    | (?P<opening> < | !(?=\[) )                               # a tag or an image
    """,
    re.VERBOSE,
)


def markdown_document(scene: Scene, entries: Iterable[Entry], *, full: bool) -> Iterator[str]:
    """The document in pieces. Prompts and replies are whole. Calls are one line each, unless `full`."""
    title, *rest = heading_rows(scene)
    yield f"# {row_markdown(title)}\n\n" + "".join(f"{row_markdown(row)}\n\n" for row in rest)
    for entry in entries:
        row = entry_row(scene, entry)
        said = isinstance(entry, Turn | Steer) or (isinstance(entry, Reply) and not entry.thinking)
        if isinstance(entry, Turn):
            outcome = Row([state_mark(scene.view.turn_state(entry))], row.right)
            yield f"## Turn {scene.view.ordinal(entry)}\n\n{row_markdown(outcome)}\n\n"
        elif isinstance(entry, Step):
            yield f"### {row_markdown(row)}\n\n"
        elif not (said and isinstance(entry, Reply)):
            yield f"- {row_markdown(row)}\n\n"
        for block in entry_body(scene, entry) if full or said else []:
            if text := block_markdown(block):
                yield f"{text}\n\n"


def row_markdown(row: Row) -> str:
    return _escaped(" ".join(row_text(row).split()))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\1", text)


def block_markdown(block: Block) -> str:
    if isinstance(block, Heading):
        return f"**{_escaped(plain(block.text))}**"
    if not isinstance(block, Passage):
        return _escaped(block_text(block)).replace("\n", "  \n")
    text = plain(block.text).rstrip("\n")
    if block.kind == "markdown":
        return _quoted(text)
    language = "diff" if block.kind == "diff" else block.language.rpartition(".")[2]
    fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
    return f"{fence}{language if language.isalnum() else ''}\n{text}\n{fence}" if text else ""


def _quoted(markdown: str) -> str:
    """A reply as a quote, which ends any open fence. Tags and images are escaped: they would load things."""
    from vis.render.rich_text import code_lines

    in_code = code_lines(markdown) if "<" in markdown or "![" in markdown else set()
    lines = enumerate(markdown.split("\n"))
    return "\n".join(
        f"> {line if number in in_code else _without_loading(line)}".rstrip() for number, line in lines
    )


def _without_loading(line: str) -> str:
    return _LOADS_SOMETHING.sub(lambda found: found["harmless"] or f"\\{found['opening']}", line)
