"""Training the grounded model: first its grounder, mostly in closed form, then its decoder."""
