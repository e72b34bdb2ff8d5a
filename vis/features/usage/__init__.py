"""Tokens and tool calls over all sessions."""
