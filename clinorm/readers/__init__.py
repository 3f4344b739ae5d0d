"""Reads thesauri, history and entries as they are shipped or saved.

What cannot be read raises `InvalidFile`. Rows that are left out are reported on the `clinorm.readers` logger.
"""

from clinorm.readers.entries import read_entries
from clinorm.readers.history import LabelledRow, read_history, read_labelled
from clinorm.readers.options import ReadOptions
from clinorm.readers.tables.columns import Column
from clinorm.readers.tables.table import read_table
from clinorm.readers.terminologies.release import checksum
from clinorm.readers.thesaurus import read_thesaurus

__all__ = [
    "Column",
    "LabelledRow",
    "ReadOptions",
    "checksum",
    "read_entries",
    "read_history",
    "read_labelled",
    "read_table",
    "read_thesaurus",
]
