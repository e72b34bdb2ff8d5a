"""What shell commands do, read from their text and their output. Nothing here runs a command."""
