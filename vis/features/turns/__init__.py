"""The turn tree."""
