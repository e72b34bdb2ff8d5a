"""The document as Markdown. Its only tags are its own folds and anchors."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape

from vis.entries.markdown import block_markdown, row_markdown
from vis.features.export.pages.document import PageAnchor, PageDocument, PageGroup, PageImage, PageLink, Part
from vis.render.row import Row, row_text

_LABELS = {"prompt": "**Prompt**\n\n", "reply": "**Reply**\n\n"}


def markdown_page(document: PageDocument) -> Iterator[str]:
    yield f"# {row_markdown(Row([document.title]))}\n\n"
    for text in (" · ".join(document.facts), " ".join(document.remarks)):
        yield f"{row_markdown(Row([text]))}\n\n"
    yield from _parts(document.parts())


def _parts(parts: Iterable[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, PageGroup):
            yield from _group(part)
        elif isinstance(part, PageAnchor):
            yield _anchor(part.name)
        elif isinstance(part, PageLink):
            yield f"- [{row_markdown(part.row)}](#{part.anchor})\n\n"
        elif isinstance(part, PageImage):
            yield f"![image](data:{part.media_type};base64,{b64encode(part.data).decode()})\n\n"
        elif text := block_markdown(part):
            yield f"{text}\n\n"


def _group(group: PageGroup) -> Iterator[str]:
    yield _anchor(group.anchor)
    if group.heading is None:
        yield _LABELS.get(group.kind, "")
        yield from _parts(group.parts)
    elif group.kind in ("review", "agent", "turn"):
        yield f"{'#' if group.kind == 'agent' else '##'} {row_markdown(group.heading)}\n\n"
        yield from _parts(group.parts)
    else:
        yield f"<details><summary>{escape(' '.join(row_text(group.heading).split()))}</summary>\n\n"
        yield from _parts(group.parts)
        yield "</details>\n\n"


def _anchor(name: str) -> str:
    return f'<a id="{escape(name)}"></a>\n\n' if name else ""
