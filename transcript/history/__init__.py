"""The folds over records: turns, facts, model context and replay."""
