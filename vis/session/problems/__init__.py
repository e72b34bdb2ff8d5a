"""Finding what went wrong in a session."""
