"""What each part of the context cost, and what would save tokens."""
