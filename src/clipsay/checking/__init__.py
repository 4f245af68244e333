"""How far a video supports any words: evidence, its calibration, and what uses it."""
