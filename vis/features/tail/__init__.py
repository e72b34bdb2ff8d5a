"""Following a session from a command."""
