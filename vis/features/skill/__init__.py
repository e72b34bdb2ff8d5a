"""The skill with which Kimi Code can study its own sessions."""
