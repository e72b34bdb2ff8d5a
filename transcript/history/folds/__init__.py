"""The collaborators of the one fold."""
