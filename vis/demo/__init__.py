"""The journal builder and the made-up demo session."""
