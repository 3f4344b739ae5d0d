"""A small Spanish thesaurus with ICD-10-CM codes, a history and some entries, for the demo and the tests.

All of it is model-written and model-labelled. It is not for clinical use.
"""

from pathlib import Path

THESAURUS = Path(__file__).with_name("thesaurus.tsv")
HISTORY = Path(__file__).with_name("history.tsv")
ENTRIES = Path(__file__).with_name("entries.txt")
FOR_REVIEW = Path(__file__).with_name("for_review.txt")
CODED_SINCE = Path(__file__).with_name("coded_since.tsv")
