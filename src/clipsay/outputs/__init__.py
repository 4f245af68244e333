"""Results as text, JSON Lines and subtitles, and the files that they are saved in."""
