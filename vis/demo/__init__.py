"""The made-up demo session."""
