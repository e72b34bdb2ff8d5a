"""The Turns panel while a long journal loads. It shows only what the journal's end makes certain."""

from collections.abc import Sequence

from transcript.history.journal_end import JournalEnd
from transcript.history.nodes import Call, Marker, Reply, Steer, Turn
from transcript.history.outline import Entry
from vis.entries.base import ToolRenderer
from vis.entries.entry_details import entry_detail, input_blocks
from vis.features.turns.panel import Turns
from vis.kit.panel import PanelKeys
from vis.render.blocks import Detail
from vis.render.row import Row
from vis.session.scene import Scene

_LOCAL_KEYS = ("fold", "left", "right", "next", "previous")


class NewestTurns(Turns):
    """The newest turns without figures or line numbers, which can depend on the unread part."""

    shares_cursor = False

    def __init__(self, end: JournalEnd) -> None:
        super().__init__()
        self._end = end

    @property
    def keys(self) -> PanelKeys[Entry]:
        return [key for key in super().keys if key.id in _LOCAL_KEYS]

    def has_row(self, entry: Entry) -> bool:
        return self._end.settles(entry)

    def detail(self, scene: Scene, row: Entry) -> Detail:
        """A detail made only from the row's own records."""
        if isinstance(row, Call):
            tool = ToolRenderer(scene, row)
            result = tool.output_blocks(tool.result.text) if tool.answered else []
            return Detail(row.name, [*tool.input_blocks(), *result])
        if isinstance(row, Turn):
            return Detail(f"turn {row.ordinal}", input_blocks(scene, row.input_line))
        if isinstance(row, Reply | Steer):
            return entry_detail(scene, row)._replace(where="")
        return Detail("", [])

    def _with_figures(self, scene: Scene, entry: Entry, row: Row, width: int) -> Row:
        is_undo = isinstance(entry, Marker) and entry.branch
        return Row(row.left[:1] if is_undo else row.left, indent=row.indent)

    def raw_lines(self, scene: Scene, row: Entry) -> Sequence[int]:
        return ()

    def hand_folds_to(self, turns: Turns, agent_id: str, skipped_lines: int) -> None:
        for key, is_open in self._open[agent_id].items():
            turns._open[agent_id][key + (skipped_lines if key > 0 else -skipped_lines)] = is_open
