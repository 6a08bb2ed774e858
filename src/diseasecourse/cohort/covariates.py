"""Covariates as columns of numbers, coded in every cohort as they were in training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import strays, validation
from diseasecourse.cohort.cohort import Cohort
from diseasecourse.cohort.scaling import standardisation, standardised
from diseasecourse.errors import DataError
from diseasecourse.limits import MAX_LEVELS

FEW = 4  # subjects: no effect is estimated from fewer
_REACH = 10.0
_REPEATED = 1e-3  # of a column's variance: the most that the others may leave unexplained


@dataclass(frozen=True)
class CovariateScale:
    """One column of the design: a number, or the indicator of a category.

    Attributes:
        name: The covariate.
        centre: What is subtracted, such as the column's training mean.
        scale: What it is then divided by, such as its training standard deviation.
        fill: What a missing value becomes: the mean, or the indicator's value at the mode.
        category: The category that it indicates, if any.
        reach: How many times ``scale`` from the centre a number may lie, unless it is trusted.
    """

    name: str
    centre: float
    scale: float
    fill: float
    category: str | None = None
    reach: float = field(default=_REACH, compare=False)

    @property
    def label(self) -> str:
        """The column's name in tables, such as ``sex=m``."""
        return self.name if self.category is None else f"{self.name}={self.category}"


@dataclass(frozen=True)
class CovariateEncoder:
    """Codes covariates as numbers. A missing value takes the training mean or mode.

    Attributes:
        columns: The columns of the design, in order.
        categories: Each categorical covariate's categories. The first has no column.
        strict: Whether to refuse an unseen category, and a number far beyond those in training.
    """

    columns: tuple[CovariateScale, ...]
    categories: Mapping[str, tuple[str, ...]]
    strict: bool = True

    @classmethod
    def for_model(cls, cohort: Cohort, subjects: pd.Series) -> Self:
        """Return a coding in order of name, standardised over ``subjects`` so that priors apply."""
        columns, categories = [], {}
        for name, everyone in sorted(cohort.covariate_values.items(), key=lambda item: item[0]):
            column = everyone[everyone.index.isin(subjects)]
            known = column.dropna()
            if known.empty:
                raise DataError(
                    f"Covariate {name!r} is never observed; "
                    "leave it out with cohort.with_covariates(...)."
                )
            if column.dtype != object:
                centre, scale = standardisation(known.to_numpy())
                reach = max(_REACH, float(np.ceil(2 * (known - centre).abs().max() / scale)))
                columns.append(CovariateScale(name, centre, scale, centre, reach=reach))
                continue
            labels = sorted(set(everyone.dropna()))
            if len(labels) > MAX_LEVELS:
                raise DataError(
                    f"Covariate {name!r} has {len(labels):,} categories, past the limit "
                    f"of {MAX_LEVELS}; group them, or leave it out."
                )
            mode, counts = known.mode().iloc[0], known.value_counts()
            first = next((label for label in labels if counts.get(label, 0) >= FEW), labels[0])
            categories[name] = (first, *(label for label in labels if label != first))
            for category in categories[name][1:]:
                centre, scale = standardisation((column.fillna(mode) == category).to_numpy(float))
                fill = float(category == mode)
                columns.append(CovariateScale(name, centre, scale, fill, category))
        return cls(tuple(columns), categories)

    def estimable(
        self, cohort: Cohort, subjects: pd.Series, treated: pd.Series | None = None
    ) -> tuple[Self, dict[str, str]]:
        """Return the coding without the columns whose effects cannot be told, and why, by label.

        Of columns that say the same, the first in the cohort's own order stays. One that
        says who was ``treated`` would take the treatment's effect for its own, and so goes.
        """
        rows = cohort.subject_ids.isin(subjects)
        design, arm = self.encode(cohort)[rows], None if treated is None else treated[rows]
        basis, reasons = np.full((len(design), 1), len(design) ** -0.5), {}
        order = [cohort.covariates.index(scale.name) for scale in self.columns]
        for index in np.argsort(order, kind="stable"):
            column = design[:, index] - design[:, index].mean()
            own = column - basis @ (basis.T @ column)
            label = self.columns[index].label
            if np.ptp(column) < 1e-9:
                reasons[label] = "it does not vary"
            elif arm is not None and _same(pd.Series(column, arm.index), arm):
                reasons[label] = "it says only who was treated"
            elif own @ own < _REPEATED * (column @ column):
                reasons[label] = "the covariates before it already say the same"
            elif _too_few(column) or _too_few(own):
                reasons[label] = f"fewer than {FEW} subjects would decide its effect"
            else:
                basis = np.column_stack([basis, own / np.linalg.norm(own)])
        kept = tuple(scale for scale in self.columns if scale.label not in reasons)
        return replace(self, columns=kept), reasons

    @classmethod
    def for_baseline(cls, cohort: Cohort) -> Self:
        """Return a coding as centred numbers, then an indicator for each rarer category.

        An unseen category counts as the commonest. A covariate never observed is left out.
        """
        table = cohort.covariate_values.dropna(axis=1, how="all")
        means = table.select_dtypes("number").mean()
        columns = [CovariateScale(name, mean, 1.0, mean) for name, mean in means.items()]
        categories = {}
        for name, column in table.drop(columns=means.index).items():
            counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            categories[name] = tuple(counts.index)
            columns += [CovariateScale(name, 0.0, 1.0, 0.0, rarer) for rarer in counts.index[1:]]
        return cls(tuple(columns), categories, strict=False)

    def encode(self, cohort: Cohort) -> np.ndarray:
        """Return the [subject, column] design."""
        table = cohort.covariate_values
        ids = table.index.to_series()
        for name in {scale.name for scale in self.columns} - set(table):
            raise DataError(
                f"The fit uses the covariate {name!r}, which this cohort lacks. "
                "Add it, leaving it empty where it is unknown."
            )
        for name, known in self.categories.items():
            if name in table:
                table[name] = column = validation.categories(table[name])
                unseen = column.notna() & ~column.isin(known) & self.strict
                complaint = f"the fit knows only the categories {', '.join(map(repr, known))}"
                validation.refuse_first(unseen, column, ids, complaint)
        design = np.zeros((len(table), len(self.columns)))
        for index, scale in enumerate(self.columns):
            column = table[scale.name]
            if scale.category is None:
                values = validation.numbers(column, ids)
            else:
                values = (column == scale.category).astype(float).where(column.notna())
            values = values.fillna(scale.fill)
            if self.strict:
                design[:, index] = standardised(values, scale.centre, scale.scale, ids)
            else:
                design[:, index] = (values - scale.centre) / scale.scale
        return design


def refuse_wild_covariates(cohort: Cohort) -> None:
    """Refuse a covariate's value that is far from all its others, unless the column is trusted."""
    for name, column in cohort.covariate_values.select_dtypes("number").items():
        if name not in cohort.trusted:
            fault = "that is far from all its other values, and would decide its effect alone"
            strays.refuse_strays(strays.far_out(column), column, column.index.to_series(), fault)


def _same(column: pd.Series, other: pd.Series) -> bool:
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(column.corr(other) ** 2 > 1 - _REPEATED)


def _too_few(centred: np.ndarray) -> bool:
    """Return whether nearly all of a column's variance comes from fewer than ``FEW`` subjects."""
    squares = np.sort(centred**2)
    return bool(squares[1 - FEW :].sum() > 0.85 * squares.sum())
