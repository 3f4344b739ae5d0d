"""What a lexicon says of a word, as numbers that the kernels can read."""

# A word's marks are bits.
NEGATION = 1
MOST_SIDES = 7
SIDES = (1 << MOST_SIDES) - 1 << 1  # a bit for each, in the lexicon's order
AMBIGUOUS = 1 << 8  # a short form with several meanings
MEDICAL = 1 << 9  # built of medical roots
NUMBER = 1 << 10
POLAR = 1 << 11  # it has a pole

# A pole is one member of a set whose members exclude each other: the set's number, above the member's.
SET_SHIFT = 32
SIDE_SET = 0  # the sets of opposites follow
