"""The panes of the session screen."""
