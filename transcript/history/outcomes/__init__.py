"""The state of work in a view: what is running, how long it took, why it stopped and what was recovered."""
