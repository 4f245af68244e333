"""Boundary-aware hierarchical language decoding and joint video prediction (Shi et al., 2018)."""
