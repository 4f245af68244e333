"""Captions and training runs as one HTML file, and the parts that the web page shares with it."""
