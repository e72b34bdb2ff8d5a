"""The Textual app: its screens, keys and position."""
