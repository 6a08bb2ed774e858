"""What predicts each event?

The fit's own hazard ratios hold every other marker's level the same. Where markers move together,
as they do in one disease, that leaves each of them looking useless, and can turn a covariate's
ratio round. So each predictor is taken by itself here, in a Cox model that allows only for age.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.coding import UNNAMED
from diseasecourse.cohort.outcomes import causes_of
from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import Answer, in_years, nothing, round_step
from diseasecourse.report.answers.covariates import comparisons
from diseasecourse.report.table import Table, ranged

QUESTION = "What predicts each event?"
MIN_EVENTS = 10
_SAME_AS_AGE = 0.99  # a correlation, past which age cannot also be allowed for
_VAGUE = 3.0  # a standard error past this means that one group had no events to compare


class Predictor(NamedTuple):
    """Something known early. Its values go up by 1 when ``words`` hold."""

    kind: str
    name: str
    words: str
    values: pd.Series  # by subject, like the next
    known_at: pd.Series  # the age from which events count


def unnamed_event(column: str | None) -> str:
    """Return words for an event that has only a column, whose name need not be a noun."""
    return "the event" if column in (None, UNNAMED) else f"the event ({column})"


def named_causes(cohort: Cohort, column: str | None) -> pd.Series:
    """Return each subject's event, if any. ``column`` is the study's column of them."""
    if (table := cohort.follow_up) is None:
        return pd.Series(dtype=object)
    named = table if "cause" in table else table.assign(cause=unnamed_event(column))
    return causes_of(named)


def measure(analysis: Analysis, causes: pd.Series) -> pd.DataFrame:
    """Return event, kind, predictor, comparison, and the log of the hazard ratio."""
    cohort, rows = analysis.sound, []
    if (table := cohort.follow_up) is None:
        return nothing("event", "kind", "predictor", "comparison")
    predictors = list(_predictors(analysis, cohort))
    for cause, count in causes.value_counts().items():
        for one in predictors if count >= MIN_EVENTS else ():
            data = pd.DataFrame({"x": one.values, "time": table["end"] - one.known_at})
            data = data.assign(event=causes == cause)
            if cohort.has_ages and not abs(one.values.corr(one.known_at)) > _SAME_AS_AGE:
                data["age"] = one.known_at
            rows.append((cause, *one[:3], *_cox(data.dropna().query("time > 0"))))
    found = nothing("event", "kind", "predictor", "comparison")
    return pd.DataFrame(rows, columns=found.columns)


def answer(analysis: Analysis, causes: pd.Series, table: pd.DataFrame) -> Answer:
    """Return the answer, from :func:`measure`'s table with intervals."""
    if analysis.cohort.follow_up is None:
        return Answer(QUESTION, ["The study file names no event, such as death or a diagnosis."])
    counts, numbers = causes.value_counts(), ["estimate", "lower", "upper"]
    strength = table["estimate"].abs() / (table["upper"] - table["lower"])
    table = table.assign(**np.exp(table[numbers]))
    paragraphs = ["The data cannot answer this, because nobody had an event."] * counts.empty
    for name, count in counts.items():
        own = table[table["event"] == name]
        if count < MIN_EVENTS:
            paragraphs.append(f"Too few patients had {name} to tell what predicts it.")
            continue
        clear = own.loc[strength[own.index[own["clear"]]].sort_values(ascending=False).index]
        said = [
            f"by {ranged([row.estimate, row.lower, row.upper])} where {row.comparison}"
            for row in clear.head(3).itertuples()
        ]
        text = f"The rate of {name} is multiplied {listing(said)}."
        if len(clear) > 3:
            text += f" Those are the clearest of the {len(clear)} predictors in bold in the table."
        unknown = own[own["reason"] != ""]
        text = text if said else f"Nothing {'else ' * bool(len(unknown))}clearly predicts {name}."
        lacking = [
            f"No ratio is given where {r.comparison}, because {r.reason}."
            for r in unknown.itertuples()
        ]
        paragraphs.append(" ".join([text, *lacking] if said else [*lacking, text]))
    caption = (
        "Hazard ratios: by how much each comparison multiplies the rate of the event among those "
        "still at risk. Markers are as first measured. Each row is a Cox model of its own"
        f"{', which allows for age' * analysis.cohort.has_ages}, so rows overlap in what they say. "
        "Clear ones are in bold."
    )
    headings = {"comparison": "Where", "estimate": "Hazard ratio"}
    return Answer(QUESTION, paragraphs, Table("hazard_ratios", table, caption, headings, "event"))


def _predictors(analysis: Analysis, cohort: Cohort) -> Iterator[Predictor]:
    fit, cells = analysis.best, cohort.to_long()
    start = cells.groupby("subject")["age"].min()
    for marker in cohort.markers:
        name, worse = marker.name, "higher" if marker.sign > 0 else "lower"
        first = cells[cells["marker"] == name].groupby("subject").first()
        values, shift = first["value"], fit.encoding.markers[fit.encoding.index(name)].shift
        if values.nunique() < 2:
            continue
        if marker.ranked:
            levels = list(marker.levels or np.unique(values))
            best, *_, worst = (marker.named(level) for level in levels[:: marker.sign])
            pair = (level if isinstance(level, str) else f"{level:g}" for level in (worst, best))
            words = " rather than ".join(pair) if len(levels) == 2 else f"one level {worse}"
            values = values.map(levels.index)
        elif shift == 0:
            words, values = "twice as high" if marker.sign > 0 else "half as high", np.log2(values)
        else:
            step = round_step(values)
            words, values = f"{worse} by {step:g} {marker.unit or ''}".strip(), values / step
        yield Predictor("marker", name, f"{name} is {words}", marker.sign * values, first["age"])
    if cohort.has_ages and start.nunique() > 1:
        step = round_step(start)
        yield Predictor("age", "age", f"the patient is {in_years(step)} older", start / step, start)
    for one in comparisons(fit, cohort):
        values = cohort.covariate_values[one.covariate]
        if isinstance(one.usual, str):
            values = values.map({one.usual: 0, one.other: 1})
        else:
            values = values / (one.other - one.usual)
        yield Predictor("covariate", one.covariate, one.words, values, start)
    if fit.encoding.arms:
        arm = pd.Series(cohort.treatment).groupby(cohort.visits["subject"]).first()
        yield Predictor("treatment", "treatment", "the patient is treated", arm, start)


def _cox(data: pd.DataFrame) -> tuple[float, float, str]:
    """Return the coefficient of ``x``, its standard error, and any reason that there is none."""
    from lifelines import CoxPHFitter  # slow to import
    from lifelines.exceptions import ConvergenceError

    if data["event"].sum() < MIN_EVENTS or data["x"].nunique() < 2:
        return np.nan, np.nan, "too few events can be compared"
    way = "with" if data["x"].corr(data["event"]) > 0 else "without"
    unknown = np.nan, np.nan, f"all or nearly all of the events were in patients {way} that"
    data = data.loc[:, (data.nunique() > 1) | data.columns.isin(["time", "event"])]
    try:
        with warnings.catch_warnings(action="ignore"):
            found = CoxPHFitter().fit(data.astype(float), "time", "event")
    except ConvergenceError:
        return unknown
    estimate, error = found.params_["x"], found.standard_errors_["x"]
    return (estimate, error, "") if error < _VAGUE else unknown
