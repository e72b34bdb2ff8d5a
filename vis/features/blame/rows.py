"""How a blamed line is shown: beside its author, and in detail."""

from collections.abc import Sequence

from vis.disk.home import short_id
from vis.features.blame.model import BlamedLine, FileBlame, LineAuthor
from vis.render import figures
from vis.render.blocks import Block, Facts, Heading, Passage, note, titled
from vis.render.row import MUTED, NAME, Span, muted, spans_width
from vis.render.sanitise import plain
from vis.render.table import Column, Table

NO_AUTHOR = "No Write or Edit of any session in this home is known to have written this line."
_DATE_AND_TIME = len("2027-01-02 14:32")


def summary(blame: FileBlame) -> str:
    if not blame.writers:
        return "No session in this home is known to have written this file."
    authors = [line.author for line in blame.lines if line.author]
    sessions = figures.count(len({author.session.id for author in authors}), "session")
    return f"{len(authors):,} of {figures.count(len(blame.lines), 'line')} by Write or Edit, in {sessions}"


def shown_text(line: BlamedLine) -> str:
    return plain(line.text).replace("\n", "␤").expandtabs(4)


class AuthorColumn:
    """The session, turn, time and number in front of each line."""

    def __init__(self, lines: Sequence[BlamedLine], *, time_width: int = _DATE_AND_TIME) -> None:
        authors = {line.author.use.call: line.author for line in lines if line.author}
        turn_width = max((spans_width([each.origin.mark]) for each in authors.values()), default=0)
        columns: list[Column[LineAuthor]] = [
            Column("session", 8, lambda each: (short_id(each.session.id), NAME)),
            Column("turn", turn_width, lambda each: each.origin.mark),
            Column("time", time_width, lambda each: muted(_time(each)[:time_width])),
        ]
        table = Table(columns if time_width else columns[:-1], None)
        self._by_call = {call: table.row(author).left for call, author in authors.items()}
        self._nobody = table.row_of([muted("-"), "", ""]).left if authors else [muted("-")]
        self._digits = len(str(lines[-1].number)) if lines else 0

    def spans(self, line: BlamedLine) -> list[Span]:
        author = self._by_call[line.author.use.call] if line.author else self._nobody
        return [*author, (f" {line.number:>{self._digits}} │ ", MUTED)]


def author_blocks(author: LineAuthor | None) -> list[Block]:
    """The place, prompt and reasoning of a call, and the command that opens it."""
    if author is None:
        return [note(NO_AUTHOR, "")]
    call, origin = author.use.call, author.origin
    step = author.use.journal.view.step_name(call.step)
    blocks: list[Block] = [
        Facts(
            [
                ("session", author.session.title),
                ("call", f"{call.name} in {step} of {origin.agent_id}, {_time(author)}"),
                origin.undone_fact,
            ]
        ),
        *titled(f"prompt of t{origin.ordinal}", author.prompt),
        *titled(f"task of {origin.agent_id}", author.task),
    ]
    thinking, thought_in = author.last_reply(thinking=True)
    said, said_in = author.last_reply(thinking=False)
    if not thinking:
        blocks += [Heading("reasoning"), note("The turn has no thinking on record before this call.")]
    blocks += titled(f"reasoning in {thought_in}", thinking) + titled(f"said in {said_in}", said)
    return [*blocks, Heading("open it with"), Passage("output", author.command)]


def _time(author: LineAuthor) -> str:
    return figures.clock(author.use.call.time, date=True)
