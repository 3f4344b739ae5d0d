"""How many cores there are to work with."""

from __future__ import annotations


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's CPU limit: at least 1.

    `LOKY_MAX_CPU_COUNT` lowers it further.
    """
    from joblib import cpu_count  # slow to import, and most commands never ask

    return cpu_count()
