"""The document as one HTML page, with no script, that fetches nothing."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from vis.features.export.pages.document import PageAnchor, PageDocument, PageGroup, PageImage, PageLink, Part
from vis.features.export.pages.html_blocks import BlockWriter, row_html, text_html

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def html_page(document: PageDocument) -> Iterator[str]:
    title, style = text_html(document.title), files(__package__).joinpath("page.css").read_text("utf-8")
    yield (
        '<!doctype html>\n<html><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{style}</style></head>\n<body>\n"
    )
    writer = BlockWriter()
    facts = "".join(f"<li>{text_html(fact)}</li>" for fact in document.facts)
    yield f'<main>\n<header><h1 dir="auto">{title}</h1><ul>{facts}</ul>'
    yield f'<p class="remarks">{text_html(" ".join(document.remarks))}</p></header>\n'
    yield '<nav><p class="label">Contents</p>\n'
    yield from _parts(document.contents(), writer)
    yield "</nav>\n"
    yield from _parts(document.parts(), writer)
    yield "<footer>Exported with kimi-vis</footer>\n</main>\n</body></html>\n"


def _parts(parts: Iterable[Part], writer: BlockWriter) -> Iterator[str]:
    for part in parts:
        if isinstance(part, PageGroup):
            opening, closing = _tags(part)
            yield opening
            yield from _parts(part.parts, writer)
            yield f"{closing}\n"
        elif isinstance(part, PageAnchor):
            name = escape(part.name)
            yield f'<a class="step" id="{name}" href="#{name}">{name.rpartition("-")[2]}</a>'
        elif isinstance(part, PageLink):
            yield f'<a class="row" href="#{escape(part.anchor)}">{row_html(part.row)}</a>\n'
        elif isinstance(part, PageImage):
            yield f'<img alt="image" src="data:{part.media_type};base64,{b64encode(part.data).decode()}">'
        else:
            yield writer.html(part)


def _tags(group: PageGroup) -> tuple[str, str]:
    anchor = escape(group.anchor)
    attributes = f'class="{group.kind}"' + (f' id="{anchor}"' if anchor else "")
    if group.heading is None:
        return f"<div {attributes}>", "</div>"
    heading = row_html(group.heading)
    if group.kind in ("review", "agent", "turn"):
        level, target = "h3" if group.kind == "turn" else "h2", f' href="#{anchor}"' if anchor else ""
        return f'<section {attributes}><{level}><a class="row"{target}>{heading}</a></{level}>', "</section>"
    return f'<details {attributes}><summary class="row">{heading}</summary><div>', "</div></details>"
