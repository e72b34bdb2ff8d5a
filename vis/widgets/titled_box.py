"""A container with tabs and a title on its border, which can be clicked."""

import re
from collections.abc import Callable, Sequence

from rich.text import Text
from textual import events
from textual.containers import Container
from textual.content import Content

from vis.render.row import Span, spans_width
from vis.widgets.line_scroller import border_text

_TITLE_START = 3


class TitledBox(Container):
    clicked: Callable[[str], object] | None = None
    """Is given the word of the title that is under the pointer."""
    resized: Callable[[], object] | None = None
    _texts: tuple[Sequence[Span], str, str] = ((), "", "")

    def set_texts(self, tabs: Sequence[Span], title: str, remark: str) -> None:
        """Set the border's texts only if they changed, since that repaints all inside it."""
        if self._texts != (tabs, title, remark):
            self._texts = tabs, title, remark
            self._draw_border()

    def on_resize(self) -> None:
        self._draw_border()
        if self.resized:
            self.resized()

    def _draw_border(self) -> None:
        """Tabs that would cut the title go to the lower border."""
        tabs, title, remark = self._texts
        top, bottom = border_text(title), border_text(remark)
        if tabs:
            named = Text.assemble(*tabs)
            if not top or spans_width([*tabs, title]) + 3 <= self.size.width - 4:
                top = Text.assemble(named, " ─ ", top) if top else named
            else:
                bottom = bottom or named
        self.border_title, self.border_subtitle = top, bottom

    def on_click(self, event: events.Click) -> None:
        x, y = event.screen_offset - self.region.offset
        if y == 0 and self.clicked and self.border_title:
            for word in re.finditer(r"\S+", Content.from_markup(self.border_title).plain):
                if word.start() <= x - _TITLE_START < word.end():
                    self.clicked(word[0].strip("[]"))
