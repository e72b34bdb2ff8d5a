"""All sessions at once: the monitor, the search over them, and telling the user of their news."""
