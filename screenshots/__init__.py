"""The pictures of the README and the guide."""
