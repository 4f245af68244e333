"""A model folder, and its network as graphs on NumPy arrays."""
