"""A terminal debugger for Kimi Code sessions."""
