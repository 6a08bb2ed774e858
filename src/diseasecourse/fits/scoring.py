"""Scoring subjects with the globals fixed, block by block so that memory stays bounded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, validation
from diseasecourse.errors import DataError
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.inference.calibration import Calibrated, recent_values
from diseasecourse.inference.engine import Estimator
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.predictive import Predictive
from diseasecourse.inference.rule import WeightedNodes


@dataclass(frozen=True, eq=False)
class Scorer:
    """Finds subjects' posteriors, and hands them to a function that asks something of them."""

    encoding: Encoding
    estimator: Estimator
    theta: Array

    def panel(self, cohort: Cohort) -> Panel:
        """Return the cohort on the engine's scale, without its ``end`` and ``event``."""
        return self.encoding.panel(cohort, self.estimator.structure.family)

    def nodes(self, panel: Panel) -> WeightedNodes:
        """Return each subject's posterior."""
        return self.estimator.posterior(self.theta, panel)[1]

    def latent_means(self, panel: Panel) -> Array:
        """Return ``[subject, marker, latent]`` posterior means, as each marker sees them."""
        if not self.estimator.refine:
            return self.estimator.surrogate(self.theta, panel)[1].mean[:, None]
        nodes = self.nodes(panel)
        return np.asarray(nodes.weights @ nodes.latents.mT)

    def by_subject(
        self, cohort: Cohort, ask: Callable[[Panel], Array], shape: tuple[int, ...] = ()
    ) -> Array:
        """Return what ``ask`` makes of each subject, as a ``[subject, *shape]`` array."""
        panel = self.panel(cohort)
        result = np.empty((panel.n_subjects, *shape))
        for block in self._blocks(np.arange(panel.n_subjects)):
            result[block] = ask(panel.take(block))
        return result

    def by_subject_and_marker(self, cohort: Cohort, ask: Callable[[Panel], Array]) -> pd.DataFrame:
        """Return the same as a table, where ``ask`` gives a number for each marker."""
        values = self.by_subject(cohort, ask, (len(self.encoding.markers),))
        columns = pd.Index(self.encoding.marker_order, name="marker")
        return pd.DataFrame(values[:, self.encoding.user_order], cohort.subject_ids, columns)

    def by_row(
        self,
        history: Cohort,
        at: pd.DataFrame,
        ask: Callable[[Forecasts], Array],
        shape: tuple[int, ...] = (),
    ) -> Array:
        """Return what ``ask`` makes of the predictive distribution of each row of ``at``."""
        return in_order([(rows, ask(f)) for rows, _, f in self.forecasts(history, at)], shape)

    def forecasts(
        self, history: Cohort, at: pd.DataFrame, *, whole: bool = False
    ) -> Iterator[tuple[Array, Array, Forecasts]]:
        """Yield some rows of ``at``, their subjects' numbers and their forecasts.

        Rows come by subject, then age. With ``whole``, a subject's rows are one course of tests,
        and all come together.
        """
        if not isinstance(history, Cohort):
            raise DataError(f"history must be a Cohort, not {type(history).__name__}.")
        validation.require_columns(at, ["subject", "age"], "the frame `at`")
        years = validation.numbers(at["age"], at["subject"])
        validation.refuse_first(years.isna(), years, at["subject"], "each forecast needs an age")
        ages = self.encoding.checked_ages(years, at["subject"])
        owner, everyone = history.locate(at["subject"]), self.panel(history)
        order, structure = np.lexsort([ages, owner]), self.estimator.structure
        for block in self._blocks(np.unique(owner)):
            panel = everyone.take(block)
            nodes = self.nodes(panel)
            recent = recent_values(panel) if structure.calibrated else None
            measured = np.isin(np.arange(panel.n_subjects), panel.subject)
            wanted = order[slice(*np.searchsorted(owner, [block[0], block[-1] + 1], sorter=order))]
            for rows in self._blocks(wanted, owner[wanted] if whole else None):
                local = np.searchsorted(block, owner[rows])
                subjects = panel.subjects.take(local)
                # Someone never seen enters the study at the age asked for, or at the first of them.
                first = ages[rows][np.searchsorted(local, local)] if whole else ages[rows]
                entry, end = (np.where(measured[local], age, first) for age in subjects[1:3])
                asked = (
                    structure,
                    self.theta,
                    subjects._replace(entry=entry, end=end),
                    nodes.take(local),
                    ages[rows],
                )
                predictive = (
                    Predictive(*asked) if recent is None else Calibrated(*asked, recent[local])
                )
                yield rows, local, Forecasts(predictive, self.encoding, len(rows))

    def by_row_and_marker(
        self,
        history: Cohort,
        at: pd.DataFrame,
        ask: Callable[[Forecasts], Array],
        shape: tuple[int, ...] = (),
    ) -> Array:
        """Return the same as ``[row, marker, *shape]``, with markers in the user's order."""
        values = self.by_row(history, at, ask, (len(self.encoding.markers), *shape))
        return values[:, self.encoding.user_order]

    def _blocks(self, rows: Array, groups: Array | None = None) -> list[Array]:
        """Return the rows in blocks, none of which divides one of the sorted ``groups``."""
        structure = self.estimator.structure
        size = max(16, _NUMBERS_PER_NODE // (structure.n_latents + 2 * structure.n_markers))
        cuts = np.arange(size, len(rows), size)
        if groups is not None:
            cuts = np.searchsorted(groups, groups[cuts])
        return [block for block in np.split(rows, cuts) if len(block)]


_NUMBERS_PER_NODE = 40_000  # in one block's posterior, which has up to about a thousand nodes


def in_order(parts: Sequence[tuple[Array, Array]], shape: tuple[int, ...] = ()) -> Array:
    """Return one ``[row, *shape]`` array from pairs of row numbers and values."""
    result = np.empty((sum(len(rows) for rows, _ in parts), *shape))
    for rows, values in parts:
        result[rows] = values
    return result


def crossed(at: pd.DataFrame, **columns: Sequence[Any]) -> pd.DataFrame:
    """Return ``at``'s subject and age, crossed with each of the columns in turn."""
    table = at[["subject", "age"]].reset_index(drop=True)
    for name, values in columns.items():
        table = table.merge(pd.DataFrame({name: list(values)}), how="cross")
    return table
