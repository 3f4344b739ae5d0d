"""From a wording to a concept, blind to context: retrieve, describe, rank, decide."""
