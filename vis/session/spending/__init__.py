"""What agents spent, and what the cache saved them."""
