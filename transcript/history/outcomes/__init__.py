"""How work stands in a view: what is under way, how long it took, why it stopped, what was made good."""
