"""One loop that trains every model, and the pieces that it is given."""
