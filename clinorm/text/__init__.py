"""From what was typed to the words that are compared: folding, stems, short forms and typos."""
