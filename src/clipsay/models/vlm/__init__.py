"""The default model: a vision-language model drafts, and the checker's doubts are repaired."""
