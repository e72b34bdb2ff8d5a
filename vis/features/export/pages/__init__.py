"""The formats that people read: HTML and Markdown."""
