"""The error that commands report in one line, with exit status 2."""


class SessionError(Exception):
    """A session cannot be found or read. Its text is one line for the user."""

    def __str__(self) -> str:
        # Messages quote file names, which may hold line breaks and escape sequences.
        return "".join(char if char.isprintable() else repr(char)[1:-1] for char in super().__str__())


class DirectoryNeeded(SessionError):
    """The user must name the working directory for a fork or a revert."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}; name an existing directory to work in with --cwd DIR")
        self.reason = reason
