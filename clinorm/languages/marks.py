"""What a lexicon says of a word, as numbers that the kernels can read."""

# A word's marks are bits.
NEGATION = 1
SIDES = 0b111 << 1  # left, right, bilateral
AMBIGUOUS = 1 << 8  # a short form with several meanings
MEDICAL = 1 << 9  # built of medical roots
NUMBER = 1 << 10
POLAR = 1 << 11  # it has a pole
QUALIFIER_SHIFT, MOST_QUALIFIERS = 12, 40
QUALIFIERS = (1 << MOST_QUALIFIERS) - 1 << QUALIFIER_SHIFT  # a bit for each, in the lexicon's order

# A pole is one member of a set whose members exclude each other: the set's number, above the member's.
SET_SHIFT = 32
SIDE_SET = 0  # the sets of opposites follow
