"""Makes a copy of a session without its secrets, for all that leaves the machine."""
