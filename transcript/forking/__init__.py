"""The content of a fork's journals: a copy with closing records, or a rebuilt conversation."""
