"""Frames to named streams of features: recipes, backbones and the cache."""
