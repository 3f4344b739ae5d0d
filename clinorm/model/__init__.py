"""The model file: its layout, its manifest, and what it was trained from."""
