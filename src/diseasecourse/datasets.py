"""Cohorts that need no data-use agreement."""

from diseasecourse.data.open_cohorts import (
    DataUnavailable,
    cirrhosis,
    heart_valve,
    kidney,
    paquid,
    pbc,
)
from diseasecourse.data.standins import adni_standin, ppmi_standin

__all__ = [
    "DataUnavailable",
    "adni_standin",
    "cirrhosis",
    "heart_valve",
    "kidney",
    "paquid",
    "pbc",
    "ppmi_standin",
]
