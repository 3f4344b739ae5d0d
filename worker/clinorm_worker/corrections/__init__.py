"""What keeps an outdated result from standing: replays, and corrections that cannot be read."""
