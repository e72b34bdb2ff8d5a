"""What went wrong in an agent's journal. To add a rule, write a function and list it in `rules.py`."""
