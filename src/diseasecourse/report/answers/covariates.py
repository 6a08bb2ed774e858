"""What does each covariate do?"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import (
    NO_INTERVALS,
    OVER_TIME,
    Answer,
    by_marker,
    declined,
    higher_or_lower,
    nothing,
    round_step,
    size,
    span,
)
from diseasecourse.report.choice import misfits
from diseasecourse.report.table import Table

QUESTION = "What does each covariate do?"
SPEED = "Speed of worsening, in %"


class Comparison(NamedTuple):
    """Two values of a covariate, and how to say that it has the second and not the first."""

    covariate: str
    usual: Any
    other: Any
    words: str


def comparisons(fit: Any, cohort: Cohort) -> Iterator[Comparison]:
    """Yield one for each number, and for each category but the first, that the fit has."""
    columns = sorted(fit.encoding.covariates, key=lambda c: cohort.covariates.index(c.name))
    for column in columns:
        name, values = column.name, cohort.covariate_values[column.name].dropna()
        if column.category is not None:
            usual, other = fit.encoding.categories[name][0], column.category
            yield Comparison(name, usual, other, f"{name} is {other} rather than {usual}")
        elif values.nunique() == 2:
            low, high = values.min(), values.max()
            yield Comparison(name, low, high, f"{name} is {high:g} rather than {low:g}")
        else:
            step = round_step(values)
            ends = column.centre - step / 2, column.centre + step / 2
            yield Comparison(name, *ends, f"{name} is higher by {step:g}")


def measure(analysis: Analysis) -> pd.DataFrame:
    """Return each comparison's difference in each marker, and the log of its ratio of speeds."""
    fit, tables = analysis.best, []
    if fit.covariance is None or not fit.covariates:
        return nothing("covariate", "comparison", "marker")
    signs = np.array([marker.sign for marker in fit.markers])
    counted = fit.composition.worsening[fit.encoding.user_order]
    counted &= [marker.name not in misfits(fit) for marker in fit.markers]
    weights = counted * signs / analysis.sound.describe()["sd"].to_numpy()
    for one in comparisons(fit, analysis.cohort):
        usual, other = (analysis.group.having({one.covariate: v}).courses() for v in one[1:3])
        table = by_marker(fit, (other - usual).weighted(OVER_TIME))
        if counted.any():
            slow, fast = (c.weighted([-1, 0, 1]).weighted(weights).log() for c in (usual, other))
            ratio = fast - slow
            table.loc[len(table)] = [SPEED, float(ratio.value), ratio.error(fit.covariance), ""]
        labels = {"covariate": one.covariate, "comparison": f"Where {one.words}"}
        tables.append(pd.DataFrame({**labels, **table}))
    return pd.concat(tables, ignore_index=True)


def answer(analysis: Analysis, table: pd.DataFrame) -> Answer:
    """Return the answer, from :func:`measure`'s table with intervals."""
    fit = analysis.best
    if not analysis.cohort.covariates:
        return Answer(QUESTION, ["The study file names no covariate that can be used."])
    if fit.covariance is None:
        return Answer(QUESTION, [NO_INTERVALS])
    table, numbers = table.copy(), ["estimate", "lower", "upper"]
    speeds = table["marker"] == SPEED
    table.loc[speeds, numbers] = 100 * np.expm1(table.loc[speeds, numbers])
    known = table[table["reason"] == ""]
    paragraphs = [_said(fit, rows) for _, rows in known.groupby("comparison", sort=False)]
    if table["clear"].any():
        paragraphs.append("These are associations, and need not be causes.")
    left_out = [
        f"No number is given for {label.replace('=', ' being ', 1)}, because {why}."
        for label, why in fit.encoding.left_out.items()
    ]
    named = table.assign(marker=table["marker"].replace(SPEED, "the speed of worsening"))
    paragraphs.append(" ".join([*declined(named), *left_out]))
    caption = (
        f"Differences between patients who are otherwise alike, averaged over the "
        f"{span(analysis.years)} after entry. The speed is that of all the worsening markers "
        "together. Clear differences are in bold."
    )
    headings = {"marker": "Marker", "estimate": "Difference"}
    return Answer(QUESTION, paragraphs, Table("effects", table, caption, headings, "comparison"))


def _said(fit: Any, rows: pd.DataFrame) -> str:
    speed, levels = rows[rows["marker"] == SPEED], rows[rows["marker"] != SPEED]
    found = higher_or_lower(levels[levels["clear"]], fit.markers)
    text = f"{rows['comparison'].iloc[0]}, "
    text += f"{found}." if levels["clear"].any() else "no marker clearly differs."
    for row in speed.itertuples():
        if not row.clear:
            return f"{text} There is no clear difference in how fast the markers worsen."
        way = "faster" if row.estimate > 0 else "more slowly"
        text += f" The markers worsen {way}, by {size(row, '%')}."
    return text
