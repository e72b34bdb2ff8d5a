"""Times the installed kimi-vis as users drive it. Run `python -m benchmarks --help`. Linux only."""
