"""What the journals of a fork hold: a copy with closing records, or a conversation written anew."""
