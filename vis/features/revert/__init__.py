"""Reverting the changes of Write and Edit in the working tree."""
