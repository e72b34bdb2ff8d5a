"""`kimi-vis wait`: returns when a session stops or needs the user."""
