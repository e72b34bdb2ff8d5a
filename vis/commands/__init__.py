"""One module per command. None imports Textual."""
