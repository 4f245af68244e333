"""Thinking Hallucination for Video Captioning (Ullah and Mohanta, 2022)."""
