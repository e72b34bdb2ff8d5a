"""Gives each file one name, however the calls spelled its path."""

import re
from bisect import bisect_right
from itertools import islice

from transcript.files.events import AgentJournal
from transcript.history.nodes import Call, calls_of
from transcript.paths import home_folder, is_absolute, system_of
from transcript.values import as_dict, as_text
from transcript.wire.messages import LABEL_LENGTH

_PLAN = re.compile(r"/sessions/[^/]+/[^/]+/agents/[^/]+/plans/")
_CALLS_TRIED = 100
_MOVES = ("environment.set_binding", "forked")


def is_outside(name: str) -> bool:
    """Whether a file lies outside the working directory."""
    return is_absolute(name) or name.startswith("../")


def root_in(journal: AgentJournal) -> str:
    """Find the working directory from the journal alone: from its profile, or from a resolved path."""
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
    """Names files relative to the working directory, or by absolute path if they are outside it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._system = system_of(root)
        self._by_label: dict[tuple[str, int, str], str] = {}
        self._spellings: dict[str, str] = {}

    def of_call(self, journal: AgentJournal, call: Call) -> str:
        """Return the name of a call's file. Empty for a plan's draft, or if the call names no file."""
        lines_of = journal.view.tree.lines_of
        moves = sum([bisect_right(lines_of.get(kind, ()), call.line) for kind in _MOVES])
        key = journal.agent_id, moves, call.label
        if (name := self._by_label.get(key)) is None:
            name = self.of_path(self._path(journal, call))
            label_is_path = len(call.label) < LABEL_LENGTH and not call.is_foreign
            if name and label_is_path and journal.view.has(call.call_line):
                self._by_label[key] = name
        return name

    def of_path(self, path: str) -> str:
        if not path:
            return ""
        path = self._system.normalised(path, self.root)
        if _PLAN.search(path):
            return ""
        name = self._system.relative(path, self.root) or path
        return self._spellings.setdefault(self._system.identity(name), name)

    def _path(self, journal: AgentJournal, call: Call) -> str:
        request = journal.bodies.request(call, journal.view.at)
        path = as_text(request.display.get("path")) or as_text(as_dict(request.arguments).get("path"))
        if not path.startswith("~/"):
            return path
        # Only generation 2 records no display. It records the path of each file that it touched instead.
        for line in journal.view.tree.lines_between("staleGuard.recorded", call.line, call.result_line):
            if (noted := as_text(journal.bodies.record(line).get("path"))).endswith(path[1:]):
                return noted
        home = home_folder(self.root)
        return home + path[1:] if home else path
