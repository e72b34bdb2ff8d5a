"""Opening and saving images."""
