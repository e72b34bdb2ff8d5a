"""Rows and details as Rich text, shared by the app and the commands."""
