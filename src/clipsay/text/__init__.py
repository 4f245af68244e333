"""Tokens, vocabularies, the objects and actions of a sentence, and word vectors."""
