"""Where the tokens and the time went."""
