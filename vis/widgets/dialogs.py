"""Small windows over the screen: a choice, a checklist, a line of text, and a text to read."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.widgets import Input

from vis.render.blocks import Detail, Passage
from vis.render.keys import Key
from vis.render.row import Row
from vis.render.sanitise import one_line
from vis.widgets.detail_pane import DetailPane
from vis.widgets.hints import HasKeys, OwnKeys, is_text
from vis.widgets.line_scroller import border_text
from vis.widgets.row_list import RowList

T = TypeVar("T")


class _Dialog(ModalScreen[T | None], HasKeys):
    KEYS: ClassVar[OwnKeys] = [Key("close", "escape q", "Close", lambda self: self.dismiss())]
    DEFAULT_CLASSES = "dialog"


class Choice(_Dialog[int]):
    def __init__(self, title: str, options: Sequence[str]) -> None:
        super().__init__()
        self._options = options
        self._rows: RowList = RowList(id="choice", on_choose=lambda: self.dismiss(self._rows.cursor))
        self._rows.border_title = border_text(title)
        self._rows.border_subtitle = border_text("Enter chooses · Esc cancels")
        self._rows.styles.height = len(options) + 2

    def compose(self) -> ComposeResult:
        yield self._rows

    def on_mount(self) -> None:
        self._rows.show(len(self._options), lambda index, width: Row([self._options[index]]), 0)
        self.set_focus(self._rows)


class Checks(_Dialog[list[bool]]):
    """Rows that are each on or off. A click on the cursor's row switches it, and only Enter confirms."""

    KEYS: ClassVar[OwnKeys] = [
        *_Dialog.KEYS,
        Key("open", "enter", "Confirm", lambda self: self.action_confirm()),
        Key("check", "space", "Switch a row of a checklist on or off", lambda self: self.action_switch()),
    ]

    def __init__(
        self,
        title: Callable[[Sequence[bool]], str],
        hint: str,
        checked: Sequence[bool],
        draw: Callable[[int, bool, int], Row],
    ) -> None:
        super().__init__()
        self._checked, self._title_of, self._draw = list(checked), title, draw
        self._rows: RowList = RowList(id="checks", on_choose=self.action_switch)
        self._rows.border_title = border_text(title(checked))
        self._rows.border_subtitle = border_text(hint)
        self._rows.styles.height = len(checked) + 2

    def compose(self) -> ComposeResult:
        yield self._rows

    def on_mount(self) -> None:
        checked = self._checked
        self._rows.show(len(checked), lambda index, width: self._draw(index, checked[index], width), 0)
        self.set_focus(self._rows)

    def action_switch(self) -> None:
        self._checked[self._rows.cursor] ^= True
        self._rows.border_title = border_text(self._title_of(self._checked))
        self._rows.redraw()

    def action_confirm(self) -> None:
        self.dismiss(self._checked)


class TextEntry(_Dialog[str]):
    def __init__(self, title: str, text: str = "") -> None:
        super().__init__(classes="prompt")
        self._input = Input(one_line(text))
        self._input.border_title = border_text(title)

    def compose(self) -> ComposeResult:
        yield self._input

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def key_for(self, pressed: str) -> Key[Any] | None:
        return None if is_text(pressed) else super().key_for(pressed)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.dismiss(message.value)


class TextDialog(_Dialog[bool]):
    """A text to read. The window is as tall as the text, where the screen allows."""

    KEYS: ClassVar[OwnKeys] = [
        *_Dialog.KEYS,
        Key("open", "enter", "Confirm", lambda self: self.dismiss(True)),
        Key("help", "? f1", "Close the help", lambda self: self.dismiss()),
    ]

    def __init__(self, detail: Detail) -> None:
        super().__init__()
        self._detail = detail._replace(where=detail.where or "Esc closes")

    def compose(self) -> ComposeResult:
        has_diff = any(isinstance(each, Passage) and each.kind == "diff" for each in self._detail.blocks)
        self.set_class(has_diff, "wide")
        yield DetailPane(repr, id="reading")

    def on_mount(self) -> None:
        self.query_one(DetailPane).show(self._detail)
