"""The web page and the HTTP interface. Needs the `serve` extra."""
