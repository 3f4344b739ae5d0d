"""What lies between an entry and the matcher: its cues, its clauses, and the reading that fits them."""
