"""Following a text through the requests, and a value back to where the model first saw it."""
