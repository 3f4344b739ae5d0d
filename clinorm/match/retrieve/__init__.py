"""Finds a few likely concepts for a wording: by letters and words, by initials, by embedding."""
