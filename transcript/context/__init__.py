"""What the model saw: its context, compactions and the replay."""
