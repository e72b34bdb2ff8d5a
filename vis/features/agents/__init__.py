"""The agent tree."""
