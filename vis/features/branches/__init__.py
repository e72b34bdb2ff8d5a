"""The branches that undos left."""
