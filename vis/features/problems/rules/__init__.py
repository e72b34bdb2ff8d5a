"""What counts as a problem. To add a rule, write a function and list it in `table.py`."""
