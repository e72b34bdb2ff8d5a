"""Blame over all sessions: from a line in the working tree to the call that wrote it."""
