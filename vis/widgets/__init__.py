"""Textual widgets. They draw and post messages, and never read files."""
