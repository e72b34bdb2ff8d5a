"""Forking: continuing from any branch or turn in a new session."""
