"""The changes that a repair would make to one journal, based on the flaws that the reader found."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.history.tree import Flaw
from transcript.repair.branches import broken_chain, edges_of, stand_ins
from transcript.repair.records import edge_lines, header, header_line, missing_edges, refused_header_fields
from transcript.values import Json, dump_json
from transcript.wire.branches import TRUNK
from transcript.wire.catalogue import PLACEHOLDER
from transcript.wire.damage import INVALID_UTF8, STRAY, salvage
from vis.session.agent import Agent
from vis.session.surroundings.reader import TORN_TAIL


class Mend(NamedTuple):
    """One change: the bytes from `start` to `stop` are replaced by the records recovered from `line`."""

    line: int
    start: int
    stop: int
    message: str
    records: int = 0
    lost: range = range(0)
    """The numbers of the records that were destroyed here."""


class RepairPlan:
    """The changes to one journal. Load it whole first: its undos correct the guessed record numbers."""

    def __init__(self, agent: Agent, *, prefix: bool) -> None:
        self.agent_id = agent.id
        self.relative = agent.journal.relative
        self._fold, self._bodies = agent.journal.fold, agent.bodies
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
        self._rebuilt = missing_edges(self._fold, self._bodies) if damaged else {}
        self._rebuilt[1] = header(self._fold, agent.session.state.created_at)

        edges = self._edges(before=cut.line if prefix and cut else reader.line_count + 1)
        if not prefix:
            edges = self._complete(edges, [flaw for flaw in flaws if flaw.code == "repaired_line"])
        self.refusal = self._mend_header(prefix=prefix) or broken_chain(edges_of(edges))
        """Why Kimi Code would refuse the journal afterwards, if it would."""

        mended = set() if prefix else set(damaged)
        names = {TRUNK, *(edge.branch for edge in edges_of(edges))}
        rebased = {
            edge.number for edge in edges_of(edges) if edge.base in names and edge.base_number < edge.number
        }
        self.left = [
            flaw
            for flaw in flaws
            if (flaw.severity == "error" or flaw.code == "miscounted_records")
            and flaw not in mended
            and not (flaw.code == "bad_branch" and self.mends and self._number(flaw.line) in rebased)
            and not (prefix and cut and flaw.line >= cut.line)
        ]
        """What will still be wrong afterwards."""

    def rebuilt(self, mend: Mend) -> list[Json]:
        """The destroyed records that can be rebuilt. The others get placeholders."""
        return [self._rebuilt[number] for number in mend.lost if number in self._rebuilt]

    def lines_for(self, mend: Mend) -> Iterator[bytes]:
        """The new lines of a change. Raises OSError if the journal changed since it was planned."""
        texts, intact = self._records_on(mend.line) if mend.records else ([], 0)
        if len(texts) != mend.records:
            raise OSError("it changed meanwhile")
        yield from texts[:intact]
        for number in mend.lost:
            yield dump_json(self._rebuilt.get(number, {"type": PLACEHOLDER, "line": mend.line})) + b"\n"
        yield from texts[intact:]

    def _number(self, line: int) -> int:
        return self._fold.reader.numbering.last_number(line) - getattr(line, "records_after", 0)

    def _mend_header(self, *, prefix: bool) -> str:
        """Plan the repair of the header, and return what stays wrong with it."""
        if not (fields := refused_header_fields(self._fold)):
            return ""
        message = f"the header has no valid {' or '.join(fields)}"
        line, ends = header_line(self._fold), self._fold.reader.ends
        if prefix or (self._number(line), self._fold.reader.numbering.last_number(line)) != (1, 1):
            return message
        mend = Mend(line, ends[line - 1], ends[line], message, lost=range(1, 2))
        self.mends = sorted([mend, *(each for each in self.mends if each.line != line)])
        return ""

    def _edges(self, before: int) -> dict[int, Json]:
        lines = edge_lines(self._fold)
        return {self._number(line): self._bodies.record(line) for line in lines if line < before}

    def _complete(self, edges: dict[int, Json], placeholders: list[Flaw]) -> dict[int, Json]:
        """Add the destroyed undos. A stand-in may also replace the placeholder of an earlier repair."""
        lost = {number for mend in self.mends for number in mend.lost}
        edges = edges | {number: self._rebuilt[number] for number in lost & self._rebuilt.keys() - {1}}
        mended_lines = {mend.line for mend in self.mends}
        held = {self._number(flaw.line): flaw for flaw in placeholders if flaw.line not in mended_lines}
        added = stand_ins(edges_of(edges), (lost - self._rebuilt.keys()) | held.keys(), self.agent_id)
        ends = self._fold.reader.ends
        for number in added.keys() & held.keys():
            line, message = held[number].line, held[number].message
            self.mends.append(Mend(line, ends[line - 1], ends[line], message, lost=range(number, number + 1)))
        self.mends.sort(key=lambda mend: mend.start)
        self._rebuilt |= added
        return edges | added

    def _mend(self, flaw: Flaw) -> Mend:
        reader, line = self._fold.reader, flaw.line
        before = reader.numbering.last_number(line - 1)
        if line > reader.line_count:
            stop, numbers = self.size, reader.salvage_tail().numbers
        else:
            stop, numbers = reader.ends[line], reader.numbering.last_number(line) - before
        texts, intact = self._records_on(line)
        first_lost = before + intact + 1
        lost = range(first_lost, first_lost + numbers - len(texts))
        return Mend(line, reader.ends[line - 1], stop, flaw.message, len(texts), lost)

    def _records_on(self, line: int) -> tuple[list[bytes], int]:
        found = salvage(self._bodies.raw(line).removesuffix(b"\n"), starts_file=line == 1)
        return [f"{text}\n".encode() for text in found.texts], found.intact


def _can_be_mended(flaw: Flaw) -> bool:
    """Whether repair handles a flaw. A line that is only over our limits is fine for Kimi Code."""
    return flaw.unparsable or flaw.code in (STRAY.code, INVALID_UTF8.code)
