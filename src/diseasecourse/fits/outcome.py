"""What a fit learns in training of how follow-up ends, and applies to other cohorts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.coding import UNNAMED
from diseasecourse.cohort.outcomes import GRACE, causes_of
from diseasecourse.errors import DataError
from diseasecourse.inference.panel import Array


@dataclass(frozen=True)
class Outcome:
    """The events that a hazard is to model.

    Attributes:
        causes: Those that happened in training, in order of name.
        terminal: Whether each ends follow-up.
        counts: How many subjects had each.
        flexible: Whether the baseline hazard may bend.
        from_entry: Whether subjects count as at risk between entry and their first measurement.
            That needs a cohort which kept those who had an event in that time. In one that did
            not, everyone would seem immune until they were measured. It also needs a cohort
            with no treatment, which is known only for those who came to a visit.
    """

    causes: tuple[str, ...] = (UNNAMED,)
    terminal: tuple[bool, ...] = (True,)
    counts: tuple[int, ...] = ()
    flexible: bool = False
    from_entry: bool = False

    @classmethod
    def learn(cls, cohort: Cohort, *, plain: bool) -> Self | None:
        """Return the outcome of a training cohort, if anyone had an event while at risk."""
        if (table := cohort.follow_up) is None:
            return None
        first = cohort.to_long().groupby("subject")["age"].min().reindex(table.index)
        entry = pd.Series(cohort.entry if cohort.has_ages else 0.0, table.index, float)
        cause, late = causes_of(table), table["end"] >= first - GRACE
        early = ~late & (table["end"] >= entry)
        from_entry = early.any() and cohort.treatment is None
        from_entry &= set(cause[early].dropna()) >= set(cause[late].dropna())
        counts = cause[late | (early & from_entry)].value_counts().sort_index()
        terminal = tuple(name not in cohort.diagnoses for name in counts.index)
        found = cls(tuple(counts.index), terminal, tuple(counts), not plain, bool(from_entry))
        return found if len(counts) else None

    def coded(self, follow_up: pd.DataFrame) -> Array:
        """Return each subject's cause, counted from 1, or 0 if they had none of these."""
        if self.causes == (UNNAMED,) or (len(self.causes) == 1 and "cause" not in follow_up):
            return np.asarray(follow_up["event"].fillna(0))
        if "cause" not in follow_up:
            raise DataError(f"The fit tells {' from '.join(self.causes)}; give this cohort causes.")
        return np.asarray(pd.Index(self.causes).get_indexer(causes_of(follow_up)) + 1)
