"""The parts of the fold, each for one group of records."""
