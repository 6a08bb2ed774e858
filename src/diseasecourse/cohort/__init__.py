"""Markers, cohorts, the account of a read, and every check on data that needs no model."""

from diseasecourse.cohort.cohort import Cohort, rebuilt, require_cohort
from diseasecourse.cohort.marker import Marker

__all__ = ["Cohort", "Marker", "rebuilt", "require_cohort"]
