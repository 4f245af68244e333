"""Searches for a sentence, written once against `runtime.protocol.Network`."""
