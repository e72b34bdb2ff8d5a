"""Finds the machine on which an agent's tools ran."""

from transcript.files.events import AgentJournal
from transcript.values import as_text

LOCAL = "local"
_BINDINGS = {"environment.set_binding": "environmentId", "runtime.set_binding": "runtimeId"}


def remote_environment(journal: AgentJournal) -> str:
    """Return the name of an SSH host or container that the agent worked in. Empty if there was none."""
    for kind, field in _BINDINGS.items():
        for line in journal.view.tree.lines_of.get(kind, ()):
            if (name := as_text(journal.bodies.record(line).get(field))) != LOCAL:
                return name or "unnamed"
    return ""
