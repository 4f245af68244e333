"""Caption metrics, one a file: statistics for each clip, then an aggregate."""
