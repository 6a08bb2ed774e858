"""Training records cut short, so that forecasts from them can be set against what came next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.request import Request
from diseasecourse.inference.panel import Array

_VISITS_SHOWN = (1, 2, 3, 5, 8)
_MAX_CASES = 1200
_MAX_VISITS = 5000
_FAR = 1e3


class Backtest(NamedTuple):
    """Some subjects' later visits, to be forecast from the same number of their first ones."""

    request: Request
    measured: Array  # [row, marker, 2] edges between which each value lay, or NaN for none
    is_next: Array  # [row] whether it is the first visit after those shown


def backtests(cohort: Cohort, encoding: Encoding) -> Iterator[Backtest]:
    """Yield one for each length of history."""
    cohort, frame = _measured(cohort, encoding)
    later = _cases(frame, frame["visit"] < frame.groupby("owner")["visit"].transform("max"))
    later = later.merge(frame[["owner", "visit"]].reset_index(names="row"))
    later = later[later["visit"] >= later["shown"]]
    table = cohort.to_frame()
    values = np.column_stack(
        [s.encode(table[s.marker.name], table["subject"]) for s in encoding.markers]
    )
    low, high = np.transpose([scale.seen for scale in encoding.markers])
    values[(values < low) | (values > high)] = np.nan  # a wild value tests no forecast
    sides = cohort.censored[encoding.names].to_numpy() * [s.marker.sign for s in encoding.markers]
    # A censored cell has one of its edges far away.
    edges = np.stack([values - _FAR * (sides < 0), values + _FAR * (sides > 0)], axis=-1)
    for shown, part in later.iloc[_evenly(len(later), _MAX_VISITS)].groupby("shown"):
        rows = part["row"].to_numpy()
        at, is_next = frame[["subject", "age"]].iloc[rows], part["visit"].to_numpy() == shown
        history = cohort.with_visits(frame["visit"] < shown).select(at["subject"].unique())
        yield Backtest(Request(encoding, history.without_follow_up(), at), edges[rows], is_next)


def landmarks(cohort: Cohort, encoding: Encoding) -> Iterator[Cohort]:
    """Yield, for each length of history, the first visits of some who were then still at risk."""
    cohort, frame = _measured(cohort, encoding)
    follow_up = cohort.follow_up
    assert follow_up is not None
    cases = _cases(frame, follow_up["end"].to_numpy()[frame["owner"]] > frame["age"])
    for shown, owners in cases.groupby("shown")["owner"]:
        yield cohort.with_visits(frame["visit"] < shown).select(cohort.subject_ids[owners])


def _measured(cohort: Cohort, encoding: Encoding) -> tuple[Cohort, pd.DataFrame]:
    """Return the cohort without its empty visits, and its table with each row's place."""
    cohort = cohort.with_visits(cohort.to_frame()[encoding.names].notna().any(axis=1)).trusting()
    frame = cohort.to_frame()[["subject", "age"]]
    frame = frame.assign(owner=cohort.locate(frame["subject"]))
    return cohort, frame.assign(visit=frame.groupby("owner").cumcount())


def _cases(frame: pd.DataFrame, can_be_last: pd.Series) -> pd.DataFrame:
    """Return owner and shown, for an even sample of the histories that end on such visits."""
    cases = frame.assign(shown=frame["visit"] + 1)[can_be_last]
    cases = cases.loc[cases["shown"].isin(_VISITS_SHOWN), ["owner", "shown"]]
    return cases.iloc[_evenly(len(cases), _MAX_CASES)]


def _evenly(n: int, at_most: int) -> Array:
    return np.unique(np.linspace(0, n - 1, min(n, at_most)).round().astype(int))
