"""The one reader of tables, whichever program saved them and whatever their shape."""

from diseasecourse.data.tables.reader import read_cohort
from diseasecourse.data.tables.table import Table, read_table

__all__ = ["Table", "read_cohort", "read_table"]
