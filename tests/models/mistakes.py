"""The book's allowance for wild values, written out with SciPy."""

import numpy as np
from scipy import stats

CHANCE = 0.002


def with_mistakes(density, value, level, unit):
    """Return a measurement's density, given that without mistakes and the marker's spread."""
    return (1 - CHANCE) * density + CHANCE * stats.t.pdf(value, 2, level, np.sqrt(2) * unit)
