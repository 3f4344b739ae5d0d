"""Accuracy, speed and bundled weights of `clinorm align`. Each takes the folder of definition sets."""
