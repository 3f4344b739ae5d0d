"""How messages come in: the consumer, and where in each partition it goes on."""
