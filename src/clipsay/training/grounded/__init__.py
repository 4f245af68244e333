"""Training the default model: first its grounder, mostly in closed form, then its decoder."""
