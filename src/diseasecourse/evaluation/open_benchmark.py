"""The fixed forecasting task on which methods are compared across the open cohorts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.data import open_cohorts
from diseasecourse.errors import DataError, suggest
from diseasecourse.evaluation.cross_validation import cross_validate
from diseasecourse.evaluation.folds import make_folds

#: The first two cohorts are for developing methods, and the other three for testing them.
BENCHMARK_MARKERS = {
    "pbc": ("log_bili", "albumin", "log_protime"),
    "paquid": ("MMSE", "IST", "BVRT"),
    "heart_valve": ("gradient", "mass_index", "ejection_fraction"),
    "kidney": ("gfr", "haematocrit"),
    "cirrhosis": ("prothrombin",),
}


def benchmark_cohort(name: str) -> Cohort:
    """Return one of ``BENCHMARK_MARKERS``' cohorts, with those markers alone and no treatment."""
    if name not in BENCHMARK_MARKERS:
        raise DataError(f"The benchmark has no cohort {name!r}. {suggest(name, BENCHMARK_MARKERS)}")
    cohort: Cohort = getattr(open_cohorts, name)()
    return cohort.with_markers(BENCHMARK_MARKERS[name]).with_treatment(None)


def benchmark(
    models: Mapping[str, Any], name: str, n_folds: int = 5, **options: Any
) -> pd.DataFrame:
    """Return the held-out forecasts on one of the benchmark's cohorts, for :func:`score`.

    A subject's fold is the rank of their identifier modulo five. Methods train on every visit of
    four folds. In the fifth they see each subject's first two visits, and forecast the rest.
    A smaller ``n_folds`` tests only the first of them. Further arguments, such as another
    ``history``, go to :func:`cross_validate`.
    """
    cohort = benchmark_cohort(name)
    return cross_validate(models, cohort, folds=make_folds(cohort)[:n_folds], **options)
