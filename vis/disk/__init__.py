"""A home and a session's files."""
