"""How a turn, call, task or marker reads, as a row and in detail."""
