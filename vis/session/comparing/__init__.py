"""Two runs: where they part, and how what follows lines up."""
