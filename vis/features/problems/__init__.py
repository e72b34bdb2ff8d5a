"""The Problems panel, its keys, and `check`."""
