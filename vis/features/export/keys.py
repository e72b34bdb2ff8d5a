"""Exporting from the app: what, in which format and where, and then its progress in the header."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vis.disk.errors import SessionError
from vis.disk.home import short_id
from vis.disk.locate import MAIN
from vis.features.export.request import (
    FORMATS,
    STANDARD_OUTPUT,
    ExportRequest,
    ExportScope,
    refuse_target,
)
from vis.features.masking.privacy import Privacy
from vis.kit.host import Extension, Host
from vis.kit.options import parse_turns
from vis.kit.panel import Ask, Checklist, Choose, Reaction, Show
from vis.render import figures
from vis.render.blocks import Detail, note
from vis.render.keys import shown_key
from vis.render.row import LIVE, Span

if TYPE_CHECKING:
    from vis.features.masking.clean_copy import CleanCopy
    from vis.features.masking.secrets.review import ReviewItem

_KINDS = (
    ("HTML page, to read", ".html", Privacy()),
    ("Markdown", ".md", Privacy()),
    ("Zip, to open in kimi-vis", ".zip", Privacy()),
    ("Zip without any text, for a bug report", ".zip", Privacy(no_text=True)),
    ("OTLP spans, for a trace viewer", ".json", Privacy()),
)
_SECONDS_TO_CLEAN_UP = 5


class ExportKeys(Extension):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._job = host.background(host.show_header)

    def start(self) -> Reaction:
        if self._job.is_busy:
            return "An export is running. Esc cancels it."
        options = [(label, partial(self._choose_scope, suffix, privacy)) for label, suffix, privacy in _KINDS]
        return Choose("export, with secrets masked", options)

    def badge(self) -> Span:
        return (self._job.progress or "export", LIVE) if self._job.is_busy else ""

    def cancel(self) -> bool:
        return self._job.stop()

    def close(self) -> None:
        """Wait a moment, so that the thread can delete its unfinished file before the app ends."""
        self._job.cancel(wait_seconds=_SECONDS_TO_CLEAN_UP)

    def _choose_scope(self, suffix: str, privacy: Privacy) -> Reaction:
        path = Path(f"kimi-{short_id(self.host.session.id)}{'-no-text' if privacy.no_text else ''}{suffix}")
        request, scene = ExportRequest(path, FORMATS[suffix], privacy=privacy), self.host.scene
        if scene is None or scene.agent_id != MAIN or not scene.view.last_turn:
            return self._ask_path(request)
        branch = scene.view.branch.name
        scopes = {"The whole session": ExportScope()}
        if len(scene.tree.branch.values) > 1:
            scopes[f"Only branch {branch}"] = ExportScope(branch)
        options = [
            (label, partial(self._ask_path, request._replace(scope=each))) for label, each in scopes.items()
        ]
        turn = scene.tree.turn_at(self.host.position.line or 0) or scene.view.last_turn
        ask = Ask(
            "turns, such as 4 or 2..5", partial(self._with_turns, request, branch), scene.view.name(turn)
        )
        return Choose("export", [*options, ("Some turns…", lambda: ask)])

    def _with_turns(self, request: ExportRequest, branch: str, typed: str) -> Reaction:
        try:
            return self._ask_path(request._replace(scope=ExportScope(branch, parse_turns(typed.strip()))))
        except ValueError as error:
            return Ask(str(error), partial(self._with_turns, request, branch), typed)

    def _ask_path(self, request: ExportRequest, title: str = "export to") -> Reaction:
        return Ask(title, partial(self._with_path, request), str(request.path))

    def _with_path(self, request: ExportRequest, typed: str) -> Reaction:
        request = request._replace(path=Path(os.path.expanduser(typed.strip())))
        if request.path == STANDARD_OUTPUT:
            return self._ask_path(request, "the app writes only to a file")
        replacing = request._replace(overwrite=True)
        try:
            refuse_target(self.host.session.source, replacing)
        except (SessionError, OSError) as error:
            return self._ask_path(request, str(error))
        if not os.path.lexists(request.path):
            return self._begin(request)
        options = [
            ("Choose another name", partial(self._ask_path, request)),
            ("Overwrite it", partial(self._begin, replacing)),
        ]
        return Choose(f"{request.path.name} exists", options)

    def _begin(self, request: ExportRequest) -> Reaction:
        return self._in_background(partial(self._read, request))

    def _in_background(self, work: Callable[[], Reaction]) -> Reaction:
        def guarded() -> Reaction:
            try:
                return work()
            except (SessionError, OSError) as error:
                return f"Not exported: {error}."

        self._job.submit(guarded, self.host.react, asked=False)
        return None

    def _read(self, request: ExportRequest) -> Reaction:
        from vis.features.export.review_rows import finding_row, review_title
        from vis.features.export.run import read_copy

        copy = read_copy(self.host.session.source, request.privacy, self._advance)
        try:
            findings = copy.findings(request.privacy)
        except BaseException:
            copy.close()
            raise
        if not findings:
            return self._write(copy, request)
        return Checklist(
            review_title,
            f"{shown_key('check', 'space')} masks or keeps · Enter writes · Esc cancels",
            [each.masked for each in findings],
            lambda index, masked, width: finding_row(findings[index], masked, width),
            partial(self._reviewed, copy, request, findings),
            cancelled=copy.close,
        )

    def _reviewed(
        self, copy: "CleanCopy", request: ExportRequest, findings: "list[ReviewItem]", masked: Sequence[bool]
    ) -> Reaction:
        changed = [each for each, now in zip(findings, masked, strict=True) if now != each.masked]
        privacy = request.privacy._replace(
            mask=tuple(each.value for each in changed if not each.masked),
            keep=tuple(each.value for each in changed if each.masked),
        )
        return self._in_background(partial(self._write, copy, request._replace(privacy=privacy)))

    def _write(self, copy: "CleanCopy", request: ExportRequest) -> Reaction:
        from vis.features.export.run import write_copy

        with closing(copy):
            outcome = write_copy(copy, request, self._advance)
        remarks = (note(each, "") for each in outcome.remarks)
        return Show(Detail("exported", [note(outcome.headline, "bold"), *remarks]))

    def _advance(self, stage: str, share: float) -> None:
        self._job.report(f"export: {stage} {figures.share(share)}")
