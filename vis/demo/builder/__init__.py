"""Writes journals for the demo, the tests and the benchmarks."""
