"""The account that a cohort keeps of what was read, and what was left out."""

from diseasecourse.cohort.account import Account

__all__ = ["Account"]
