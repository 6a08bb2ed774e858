"""A first study file, guessed from the names and values of a table's columns."""

from diseasecourse.report.drafting.draft import write_draft

__all__ = ["write_draft"]
