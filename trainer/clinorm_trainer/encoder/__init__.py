"""Tunes the optional encoder, and learns how far to trust it."""
