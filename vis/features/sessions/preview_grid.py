"""The monitor's previews: of the selected session, and on a large terminal of all working ones too."""

from functools import partial
from math import ceil

from vis.features.sessions.cards import Card
from vis.features.sessions.monitor import MonitorModel
from vis.kit.list_screen import ListScreen, PreviewSlot

_TILE_WIDTH, _TILE_HEIGHT = 60, 11
_LARGE_HEIGHT = 35


class _Tile:
    def __init__(self, slot: PreviewSlot) -> None:
        self.pane, self.job = slot
        self.shown: tuple[str, object] = ("", None)

    def show(self, model: MonitorModel, card: Card | None) -> None:
        before, height = self.shown, self.pane.size.height
        if card is None or card.summary is None:
            self.job.cancel()
            self.shown = ("", None)
            if (detail := model.empty_preview()) != self.pane.detail:
                self.pane.show(detail)
            return
        self.shown = card.entry.path, (model.preview_version(card), height)
        if self.shown != before:
            is_same = before[0] == card.entry.path
            show = partial(self.pane.show, keep_place=is_same)
            self.job.submit(partial(model.preview, card, height), show, asked=not is_same)


class PreviewGrid:
    def __init__(self, screen: ListScreen, model: MonitorModel) -> None:
        self._screen, self._model = screen, model
        self._tiles = [_Tile(PreviewSlot(screen.preview, screen.previews))]
        self._count, self._columns = 1, 1

    def show(self, selected: Card | None) -> bool:
        """Bring the previews up to date. Return whether their layout has changed."""
        width, height = self._screen.size
        across = max(width // _TILE_WIDTH, 1)
        room = across * (height * 2 // 3 // _TILE_HEIGHT) if across > 1 and height >= _LARGE_HEIGHT else 1
        cards: list[Card | None] = [*self._model.at_work[:room]]
        if not any(card is selected for card in cards):
            cards = [*cards[: room - 1], selected]
        layout = len(cards), ceil(len(cards) / ceil(len(cards) / across))
        if has_changed := layout != (self._count, self._columns):
            self._lay_out(*layout)
        for tile, card in zip(self._tiles, cards, strict=False):
            tile.pane.set_class(len(cards) > 1 and card is selected, "selected")
            tile.show(self._model, card)
        return has_changed

    def _lay_out(self, count: int, columns: int) -> None:
        screen = self._screen
        self._count, self._columns = count, columns
        while len(self._tiles) < count:
            self._tiles.append(_Tile(screen.add_preview()))
        for index, tile in enumerate(self._tiles):
            tile.pane.display = index < count
            tile.pane.styles.column_span = 1 + -count % columns if index == count - 1 else 1
        screen.preview_area.styles.grid_size_columns = columns
        screen.preview_area.styles.height = "2fr" if count == 1 else "6fr"
