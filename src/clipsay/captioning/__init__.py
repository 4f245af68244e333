"""From a video to its caption, for one file or many."""
