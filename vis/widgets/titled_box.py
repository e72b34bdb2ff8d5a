"""A container whose title can be clicked."""

import re
from collections.abc import Callable

from textual import events
from textual.containers import Container
from textual.content import Content

_TITLE_START = 3


class TitledBox(Container):
    clicked: Callable[[str], object] | None = None
    """Is given the word of the title that is under the pointer."""

    def on_click(self, event: events.Click) -> None:
        x, y = event.screen_offset - self.region.offset
        if y == 0 and self.clicked and self.border_title:
            for word in re.finditer(r"\S+", Content.from_markup(self.border_title).plain):
                if word.start() <= x - _TITLE_START < word.end():
                    self.clicked(word[0].strip("[]"))
