"""From the paths that a user names to results: the public `Model`, and a whole run."""
