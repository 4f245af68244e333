"""Which words a video supports, from backbones that put frames and text in one space.

A concept is a lemma. `Grounder` predicts the share of people who would mention each concept, which
the decoder writes from, and the probability that the video shows it, which `check` reports.
"""
