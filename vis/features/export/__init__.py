"""A session as one file that can be shared."""
