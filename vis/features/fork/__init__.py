"""Going on from any branch or turn, in a new session."""
