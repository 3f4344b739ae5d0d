"""Builds, measures and promotes models, and aligns dictionaries."""
