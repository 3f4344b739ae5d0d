"""The commands that run a worker, feed it and look at what it does."""
