"""What is known of each language before any training, one pack a language."""
