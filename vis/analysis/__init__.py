"""Pure functions of the turn tree: problems, usage and comparisons."""
