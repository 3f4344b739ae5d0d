"""What an ICD list means to a coder: categories, defaults, and codes that say more than their words."""
