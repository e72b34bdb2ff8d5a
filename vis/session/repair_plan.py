"""What a repair would change in one journal, worked out from what the reader made of it."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from transcript.history.tree import Flaw
from transcript.values import Json, dump_json, present
from transcript.wire.catalogue import PLACEHOLDER
from transcript.wire.damage import INVALID_UTF8, STRAY, salvage
from vis.session.agent import Agent
from vis.session.surroundings import TORN_TAIL


class Mend(NamedTuple):
    """The bytes from `start` up to `stop`, which begin at `line`, give way to what the line still holds."""

    line: int
    start: int
    stop: int
    message: str
    records: int = 0
    placeholders: int = 0
    new_header: bool = False
    """The first placeholder is a header, or Kimi Code would add one and so shift every number."""


class Plan:
    """Made once the whole journal has been read, so that its undos have overruled the guessed numbers."""

    def __init__(self, agent: Agent, *, prefix: bool) -> None:
        self.agent_id = agent.id
        self.relative = agent.journal.relative
        self._fold, self._bodies = agent.journal.fold, agent.bodies
        self._created_at = agent.session.state.created_at
        reader, flaws = self._fold.reader, self._fold.tree.flaws.values
        self.size = reader.size

        damaged = [flaw for flaw in flaws if _can_be_mended(flaw)]
        if reader.torn:
            damaged.append(Flaw(reader.line_count + 1, "torn_tail", TORN_TAIL, unparsable=True))
        cut = next((flaw for flaw in damaged if flaw.unparsable), None)
        self.cut_line = cut.line if cut else None
        """Where Kimi Code would cut the journal."""
        self.records_cut = sum(1 for _ in self._bodies.records(cut.line - 1, reader.line_count)) if cut else 0

        if prefix:
            self.mends = [Mend(cut.line, reader.ends[cut.line - 1], self.size, cut.message)] if cut else []
        else:
            self.mends = [self._mend(flaw) for flaw in damaged]
        mended = set() if prefix else set(damaged)
        self.left = [
            flaw
            for flaw in flaws
            if (flaw.severity == "error" or flaw.code == "miscounted_records")
            and flaw not in mended
            and not (prefix and cut and flaw.line >= cut.line)
        ]
        """What will still be wrong afterwards."""

    def lines_for(self, mend: Mend) -> Iterator[bytes]:
        """Raises OSError if the journal no longer has the records that were planned for."""
        texts, intact = self._records_on(mend.line) if mend.records else ([], 0)
        if len(texts) != mend.records:
            raise OSError("it changed meanwhile")
        yield from texts[:intact]
        if mend.new_header:
            yield dump_json(self._header()) + b"\n"
        placeholder = dump_json({"type": PLACEHOLDER, "line": mend.line}) + b"\n"
        yield from repeat(placeholder, mend.placeholders - mend.new_header)
        yield from texts[intact:]

    def _mend(self, flaw: Flaw) -> Mend:
        reader, line = self._fold.reader, flaw.line
        before = reader.numbering.last_number(line - 1)
        if line > reader.line_count:
            stop, numbers = self.size, reader.salvage_tail().numbers
        else:
            stop, numbers = reader.ends[line], reader.numbering.last_number(line) - before
        texts, intact = self._records_on(line)
        placeholders = numbers - len(texts)
        new_header = placeholders > 0 and not before and not intact
        return Mend(line, reader.ends[line - 1], stop, flaw.message, len(texts), placeholders, new_header)

    def _records_on(self, line: int) -> tuple[list[bytes], int]:
        found = salvage(self._bodies.raw(line).removesuffix(b"\n"), starts_file=line == 1)
        return [f"{text}\n".encode() for text in found.texts], found.intact

    def _header(self) -> Json:
        tree, protocol = self._fold.tree, self._fold.protocol
        if protocol and protocol.header:
            return protocol.header
        generation = tree.generation.at(tree.turns.lines[0] if tree.turns.lines else tree.line)
        return present(
            type="metadata",
            protocol_version="1.4" if generation == 1 else "1.5",
            created_at=self._created_at or tree.last_time,
            min_protocol_version="1.5" if generation == 4 else None,
        )


def _can_be_mended(flaw: Flaw) -> bool:
    """A line that is only over our limits cannot be, and need not: Kimi Code reads it."""
    return flaw.unparsable or flaw.code in (STRAY.code, INVALID_UTF8.code)
