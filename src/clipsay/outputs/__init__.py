"""Results as text and JSON Lines."""
