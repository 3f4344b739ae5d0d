"""Finds the cues, details, signs and separators in a text."""
