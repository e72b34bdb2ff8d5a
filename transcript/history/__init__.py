"""The tree, a view of it, and the delta between two views."""
