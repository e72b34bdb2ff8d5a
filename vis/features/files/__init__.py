"""What the agents changed in files: the panel, and `kimi-vis files`."""
