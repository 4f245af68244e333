"""The papers' experiments: which models each one trains, and the table that compares them."""
