"""One name for each file, however a call spelt it."""

import posixpath
import re
from bisect import bisect_right
from itertools import islice

from transcript.files.events import Journal
from transcript.history.nodes import Call, calls_of
from transcript.values import as_dict, as_text
from transcript.wire.messages import LABEL_LENGTH

_ON_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_ABSOLUTE = re.compile(r"/|~(?:/|$)|[A-Za-z]:/")
_HOME = re.compile(r"(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root(?=/|$)")
_PLAN = re.compile(r"/sessions/[^/]+/[^/]+/agents/[^/]+/plans/")
_CALLS_TRIED = 100
_MOVES = ("environment.set_binding", "forked")


def is_outside(name: str) -> bool:
    """Whether a file lies outside the working directory."""
    return bool(_ABSOLUTE.match(name)) or name.startswith("../")


def root_in(journal: Journal) -> str:
    """The working directory by a journal alone: from its profile, or from how a path was resolved."""
    tree, bodies = journal.view.tree, journal.bodies
    bound = bodies.record(next(iter(tree.lines_of.get("profile.bind", ())), 0))
    if cwd := as_text((as_dict(bound.get("environmentDisclosure")) or bound).get("cwd")):
        return cwd
    for call in islice(calls_of(tree.turns.until(journal.view.at)), _CALLS_TRIED):
        resolved = as_text(bodies.request(call, journal.view.at).display.get("path"))
        if resolved.endswith(f"/{call.label}"):
            return resolved.removesuffix(f"/{call.label}")
    return ""


class Names:
    """A file is named relative to the working directory, or absolutely if it lies outside."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._on_windows = bool(_ON_WINDOWS.match(root))
        self._inside = self._folded(self._slashed(root).rstrip("/") + "/") if root else None
        self._by_label: dict[tuple[str, int, str], str] = {}
        self._spellings: dict[str, str] = {}

    def of_call(self, journal: Journal, call: Call) -> str:
        """Empty for a plan's draft, and for a call that names no file."""
        lines_of = journal.view.tree.lines_of
        moves = sum([bisect_right(lines_of.get(kind, ()), call.line) for kind in _MOVES])
        key = journal.agent_id, moves, call.label
        if (name := self._by_label.get(key)) is None:
            name = self.of_path(self._path(journal, call))
            if name and journal.view.has(call.call_line) and len(call.label) < LABEL_LENGTH:
                self._by_label[key] = name
        return name

    def of_path(self, path: str) -> str:
        if not path:
            return ""
        path = self._slashed(path)
        path = posixpath.normpath(
            path if _ABSOLUTE.match(path) else posixpath.join(self._slashed(self.root), path)
        )
        if _PLAN.search(path):
            return ""
        if self._inside and self._folded(path).startswith(self._inside):
            path = path[len(self._inside) :]
        return self._spellings.setdefault(path.lower(), path) if self._on_windows else path

    def _path(self, journal: Journal, call: Call) -> str:
        request = journal.bodies.request(call, journal.view.at)
        path = as_text(request.display.get("path")) or as_text(as_dict(request.arguments).get("path"))
        if not path.startswith("~/"):
            return path
        # Only generation 2 has no display, and it notes each file that it has touched.
        for line in journal.view.tree.lines_between("staleGuard.recorded", call.line, call.result_line):
            if (noted := as_text(journal.bodies.record(line).get("path"))).endswith(path[1:]):
                return noted
        home = _HOME.match(self._slashed(self.root))
        return home[0] + path[1:] if home else path

    def _slashed(self, path: str) -> str:
        return path.replace("\\", "/") if self._on_windows else path

    def _folded(self, path: str) -> str:
        return path.lower() if self._on_windows else path
