"""The fixed forecasting task on which methods are compared across the two open cohorts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.data import open_cohorts
from diseasecourse.errors import DataError, suggest
from diseasecourse.evaluation.cross_validation import cross_validate
from diseasecourse.evaluation.folds import make_folds

BENCHMARK_MARKERS = {
    "pbc": ("log_bili", "albumin", "log_protime"),
    "paquid": ("MMSE", "IST", "BVRT"),
}


def benchmark_cohort(name: str) -> Cohort:
    """Return ``"pbc"`` or ``"paquid"`` with the benchmark's three markers alone."""
    if name not in BENCHMARK_MARKERS:
        raise DataError(f"The benchmark has no cohort {name!r}. {suggest(name, BENCHMARK_MARKERS)}")
    cohort = open_cohorts.pbc() if name == "pbc" else open_cohorts.paquid()
    return cohort.with_markers(BENCHMARK_MARKERS[name])


def benchmark(
    models: Mapping[str, Any], name: str, n_folds: int = 5, **options: Any
) -> pd.DataFrame:
    """Return the benchmark's held-out forecasts on ``"pbc"`` or ``"paquid"``, for :func:`score`.

    A subject's fold is the rank of their identifier modulo five. Methods train on every visit of
    four folds. In the fifth they see each subject's first two visits, and forecast the rest.
    A smaller ``n_folds`` tests only the first of them. Further arguments go to
    :func:`cross_validate`.
    """
    cohort = benchmark_cohort(name)
    return cross_validate(models, cohort, folds=make_folds(cohort)[:n_folds], history=2, **options)
