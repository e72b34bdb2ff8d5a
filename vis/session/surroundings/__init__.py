"""What other files of the session add to one agent's journal."""
