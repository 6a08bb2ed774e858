"""Putting numbers in standard deviations from their training mean."""

import numpy as np
import pandas as pd

from diseasecourse.cohort.validation import refuse_first

_FAR = 1e4  # training standard deviations: past it, single precision soon fails


def standardisation(values: np.ndarray) -> tuple[float, float]:
    """Return the mean and standard deviation. That of a constant is taken to be 1."""
    constant = np.ptp(values) <= 1e-12 * np.abs(values).max()  # equal but for rounding
    return float(values.mean()), 1.0 if constant else float(values.std())


def standardised(column: pd.Series, centre: float, scale: float, subjects: pd.Series) -> np.ndarray:
    """Return (column − centre) / scale, refusing a value so far out that it must be a mistake."""
    values = (column - centre) / scale
    complaint = "that is far beyond anything in training; check its units"
    refuse_first(values.abs() > _FAR, column, subjects, complaint)
    return np.asarray(values)
