"""`clinorm demo`, and the model-written entries that it streams."""
