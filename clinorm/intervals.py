"""How far a share measured on a sample may be from the true one."""

from math import sqrt

_Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays honest for small samples and shares near 1."""
    if trials == 0:
        return 0.0, 1.0
    centre = successes + _Z**2 / 2
    spread = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    scale = trials + _Z**2
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)
