"""Two runs side by side: branches, a fork and its parent, or any two sessions."""
