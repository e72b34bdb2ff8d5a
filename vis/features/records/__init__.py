"""The journal and the log, line by line."""
