"""A folder for each feature, with its model, rows, panel and command."""
