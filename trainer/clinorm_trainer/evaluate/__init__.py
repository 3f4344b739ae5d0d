"""Measures a model on entries whose codes are known."""
