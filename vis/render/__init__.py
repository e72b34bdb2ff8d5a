"""The text kit: rows, blocks, layout, figures, diffs and the sanitiser."""
