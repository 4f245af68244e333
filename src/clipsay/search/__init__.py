"""Finding shots by a description."""
