"""Searching every session of a home."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from transcript.wire.lines import decode_line
from transcript.wire.prefilter import LinePrefilter
from transcript.wire.texts import with_whole_replies
from vis.disk.locate import MAIN, SessionSource
from vis.disk.survey.run import Observer, OnTrouble, agents_with_journals, session_paths, survey
from vis.disk.survey.skim import checked_blocks
from vis.features.search.query import Query
from vis.features.search.scan import Scanner, matching_texts

if TYPE_CHECKING:
    from vis.features.search.run import Hit


class SessionHits(NamedTuple):
    id: str
    path: str
    title: str
    hits: "list[Hit]"


def search_home(
    home: Path, query: Query, observer: Observer, *, since: int | None = None, project: str | None = None
) -> Generator[SessionHits, None, None]:
    """Yield the sessions that have hits, newest first, each as soon as it is found. Raises SessionError."""
    named: set[str] = set()

    def name_once(trouble: str) -> None:
        if (subject := trouble.partition(": ")[0]) not in named:
            named.add(subject)
            observer.on_trouble(trouble)

    paths = session_paths(home, Observer(name_once))
    skipped = 0
    if query.clues and since is None and project is None:
        # Sorting the sessions takes time, so it waits until one of them may match.
        sifting = survey(
            partial(_path_if_it_may_match, query), paths, Observer(name_once, observer.on_progress)
        )
        with closing(sifting):
            if (first := next(sifting, None)) is None:
                return
        skipped = paths.index(first)
    chosen = _newest_first(home, paths[skipped:], since, project)
    rest = Observer(name_once, lambda done, total: observer.on_progress(skipped + done, skipped + total))
    yield from survey(partial(_hits_in, query, since), chosen, rest)


def _newest_first(home: Path, paths: list[str], since: int | None, project: str | None) -> list[str]:
    from vis.disk.summaries import HomeScan, scan

    return [entry.path for entry in HomeScan(home, scan(paths)).matching(since, project)]


def _path_if_it_may_match(query: Query, source: SessionSource, on_trouble: OnTrouble) -> str | None:
    """Return the session's path if it may match. An unreadable one may: the full search reports the error."""
    scanner = Scanner(source.files, query)
    try:
        journals = (source.journal(each) for each in agents_with_journals(source, on_trouble))
        side_files = chain.from_iterable(map(scanner.side_files, {MAIN, *source.files.names("agents")}))
        found = any(_journal_matches(query, source, path, on_trouble) for path in journals) or any(
            starmap(scanner.file_matches, side_files)
        )
    except OSError:
        found = True
    return source.files.directory if found else None


def _journal_matches(query: Query, source: SessionSource, path: str, on_trouble: OnTrouble) -> bool:
    prefilter = LinePrefilter(query.clues, ignore_case=query.ignores_case)
    on_damage = partial(on_trouble, f"{path} is damaged; see `kimi-vis check`")
    records = (
        (0, record)
        for block in checked_blocks(source.files, path, on_damage)
        for start, stop in prefilter.lines(block)
        for record in decode_line(block[start:stop])
    )
    return any(matching_texts(query, record) for _, record in with_whole_replies(records))


def _hits_in(
    query: Query, since: int | None, source: SessionSource, on_trouble: OnTrouble
) -> SessionHits | None:
    from vis.features.search.run import search
    from vis.session.session import Session

    if query.clues and not _path_if_it_may_match(query, source, on_trouble):
        return None
    session = Session(source)
    hits = list(search(session, query, on_trouble, since=since))
    return SessionHits(session.id, source.files.directory, session.title, hits) if hits else None
