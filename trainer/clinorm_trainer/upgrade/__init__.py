"""Rebuilds a model of an earlier release from what it holds."""
