"""A shell script as a flat list of simple commands."""

from typing import NamedTuple


class Unresolved(str):
    """A word whose value only the shell knew, because it has a variable, a substitution or a wildcard."""

    __slots__ = ()


class Redirection(NamedTuple):
    operator: str
    target: str


class Command(NamedTuple):
    """One simple command, without its quotes and its wrappers."""

    words: tuple[str, ...]
    program: str = ""
    """The first word, without its folder."""
    cwd: str = ""
    """Relative to where the script began, or absolute."""
    wrappers: tuple[str, ...] = ()
    """The programs that it ran under, such as `sudo` and `timeout`."""
    redirections: tuple[Redirection, ...] = ()
    """Only those to and from files."""
    stdin: str = ""
    """The text of its heredoc or here-string."""
    piped_from: "Command | None" = None
    piped_into: tuple[str, ...] = ()
    """The programs after it in its pipeline."""
    proved_by_success: bool = False
    """If the script exits with 0, this command ran and succeeded."""
    can_fail_script: bool = False
    """If this command fails, so does the script."""
    is_captured: bool = False
    """It stands in a substitution, so its output goes to another command."""
    in_container: bool = False
    """The paths in its words are the container's, not the project's."""

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def git_verb(self) -> str:
        """Such as `push`; empty for other programs."""
        return "".join(self.words[1:2]) if self.program == "git" else ""


class Script(NamedTuple):
    commands: tuple[Command, ...] = ()
    """In the order in which they start."""
    is_complete: bool = True
    """False if a part was broken, too large or nested too deeply. That part may have done anything."""
