"""The views of the app, each a list of rows with details. None imports Textual."""
