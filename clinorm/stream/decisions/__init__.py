"""Coders' decisions: the log of them, what they do to results, and the topic that carries them."""
