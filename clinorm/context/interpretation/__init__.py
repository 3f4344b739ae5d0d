"""Turns an entry's problems into readings: what each means, and whether it may be published."""
