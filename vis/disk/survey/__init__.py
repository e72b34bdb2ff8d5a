"""Work over all the sessions of a home."""
