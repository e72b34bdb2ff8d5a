"""The sessions of a home."""
