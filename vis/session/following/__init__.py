"""Keeping sessions open and up to date."""
