"""The tokens that agents spent."""
