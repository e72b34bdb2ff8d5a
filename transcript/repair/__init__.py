"""What Kimi Code needs of a damaged journal to resume it, and what its own cut has dropped."""
