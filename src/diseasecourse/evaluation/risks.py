"""Risks of events for subjects whom a fit never saw, and how well they came true.

Follow-up often stops before a risk can be checked. Subjects whose outcome is known stand in for
those, each weighted by the inverse of their chance of being followed for long enough.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.outcomes import causes_of
from diseasecourse.errors import DataError, check_count, suggest
from diseasecourse.evaluation.cross_validation import FoldFit

QUESTION = ["history", "years", "cause"]
RISK = ["subject", "years", "cause"]


def landmark(cohort: Cohort, n_visits: int) -> tuple[Cohort, pd.DataFrame]:
    """Return the first visits of those who were still at risk after them, and what then happened.

    The table has ``time``, the years from the latest of those measurements to the end of follow-up,
    and ``outcome``, the cause that ended it or ``None``.
    """
    check_count("history", n_visits, 1)
    if (table := cohort.follow_up) is None:
        raise DataError("Risks are checked against events, so give the cohort end and event.")
    past = cohort.first_visits(n_visits)
    ages = past.to_long().groupby("subject")["age"].max()
    ages = ages[past.visits["subject"].value_counts()[ages.index] == n_visits]
    after = pd.DataFrame({"time": table["end"] - ages, "outcome": causes_of(table)})
    after = after.reindex(cohort.subject_ids).query("time > 0")
    return past.select(after.index), after


def risk_folds(
    fits: Iterable[FoldFit],
    cohort: Cohort,
    *,
    history: int | Iterable[int] = 2,
    years: Sequence[float] = (5,),
) -> pd.DataFrame:
    """Return each test subject's risks from their first visits, beside what then happened.

    Args:
        fits: From :func:`fit_folds`: models with a hazard, or a :class:`LandmarkCox`.
        cohort: The data.
        history: One or more numbers of visits to condition on.
        years: The horizons, which count from the last of those visits.

    Returns:
        Columns method, fold, history, subject, years, cause, risk, ``time`` (the years until
        follow-up ended) and ``outcome`` (the cause that ended it, if any).
    """
    tables, lengths = [], list(history) if isinstance(history, Iterable) else [history]
    causes = sorted(landmark(cohort, 1)[1]["outcome"].dropna().unique())
    for one in fits:
        for n in lengths:
            past, after = landmark(cohort.select(one.fold.test).without_annotations().trusting(), n)
            if len(after):
                # A fit whose training subjects never had some cause gives it no chance.
                asked = pd.MultiIndex.from_product(
                    [after.index, np.unique(years) * 1.0, causes], names=RISK
                )
                risks = (
                    one.fit.risk(past, np.unique(years))
                    .set_index(RISK)
                    .reindex(asked, fill_value=0)
                )
                risks = risks.reset_index().join(after, on="subject")
                labels = {"method": one.method, "fold": one.fold.number, "history": n}
                tables.append(pd.DataFrame({**labels, **risks}))
    if not tables:
        raise DataError("No test subject is still at risk after so many visits; use fewer.")
    return pd.concat(tables, ignore_index=True)


def score_risks(risks: pd.DataFrame, against: str | None = None) -> pd.DataFrame:
    """Return the scores of :func:`risk_folds`' table, by method, history, years and cause.

    ``auc`` is the chance that a subject struck by the cause within the horizon had a higher risk
    than one who was not, or was struck by another. ``brier`` is the mean squared error of the
    risks, and ``brier_constant`` that of giving everyone the ``observed`` risk, which is Aalen and
    Johansen's. ``expected`` is the mean of the risks. A horizon past all follow-up has NaN.

    Args:
        risks: The table.
        against: A method. Each row then has the ``difference`` of its Brier score from that
            method's, with a 95% interval from ``lower`` to ``upper``. Below zero is better.
    """
    from sklearn.metrics import brier_score_loss, roc_auc_score  # slow to import

    if against is not None and against not in set(risks["method"]):
        raise DataError(f"There is no method {against!r}. {suggest(against, risks['method'])}")
    rows, keys = [], risks.set_index(["method", *QUESTION, "subject"])["risk"].sort_index()
    for labels, part in _questions(risks):
        struck, weights = _outcomes(part)
        observed, risk = _incidence(part)[0], part["risk"].to_numpy()
        row = labels | {"subjects": len(part), "events": struck.sum(), "expected": risk.mean()}
        if np.isfinite(observed):
            row |= {"observed": observed, "brier_constant": observed * (1 - observed)}
            row["brier"] = brier_score_loss(struck, risk, sample_weight=weights, pos_label=True)
            if 0 < struck.sum() < np.count_nonzero(weights):
                row["auc"] = roc_auc_score(struck, risk, sample_weight=weights)
            if against is not None:
                same = pd.MultiIndex.from_frame(part.assign(method=against)[keys.index.names])
                theirs = keys.reindex(same).to_numpy()
                gaps = weights / weights.mean() * ((struck - risk) ** 2 - (struck - theirs) ** 2)
                ends = gaps.mean() + np.array([0, -1.96, 1.96]) * gaps.std() / np.sqrt(len(gaps))
                row |= dict(zip(["difference", "lower", "upper"], ends, strict=True))
        rows.append(row)
    columns = ["subjects", "events", "auc", "brier", "brier_constant", "expected", "observed"]
    columns += [] if against is None else ["difference", "lower", "upper"]
    return pd.DataFrame(rows, columns=["method", *QUESTION, *columns])


def risk_calibration(risks: pd.DataFrame, n_groups: int = 5) -> pd.DataFrame:
    """Return the ``expected`` and ``observed`` risk in equal groups of subjects, by their risk.

    The observed risk is Aalen and Johansen's, with a 95% interval from ``lower`` to ``upper``.
    """
    check_count("n_groups", n_groups, 1)
    rows = []
    for labels, part in _questions(risks):
        groups = (part["risk"].rank(method="first") - 1) * n_groups // len(part)
        for _, group in part.groupby(groups):
            observed, error = _incidence(group)
            lower, upper = np.clip(observed + np.array([-1.96, 1.96]) * error, 0, 1)
            found = {"expected": group["risk"].mean(), "observed": observed}
            rows.append(labels | {"subjects": len(group), **found, "lower": lower, "upper": upper})
    return pd.DataFrame(rows)


def _questions(risks: pd.DataFrame) -> Iterator[tuple[dict, pd.DataFrame]]:
    for key, part in risks.dropna(subset="risk").groupby(["method", *QUESTION], sort=False):
        yield dict(zip(["method", *QUESTION], key, strict=True)), part


def _outcomes(part: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return whether the cause struck each subject in time, and the weight of that outcome."""
    from lifelines import KaplanMeierFitter  # slow to import

    time, event = part["time"].to_numpy(), part["outcome"].notna().to_numpy()
    years, instant = part["years"].iloc[0], 1e-9  # an event comes just before a tied censoring
    followed = KaplanMeierFitter().fit(time - instant * event, ~event)
    ended = event & (time <= years)
    chance = followed.survival_function_at_times(np.minimum(time, years) - instant / 2).to_numpy()
    weights = np.where(ended | (time >= years), 1 / np.maximum(chance, 1e-12), 0)
    return ended & (part["outcome"] == part["cause"]).to_numpy(), weights


def _incidence(part: pd.DataFrame) -> tuple[float, float]:
    """Return the cause's cumulative incidence at the horizon, and its standard error."""
    from statsmodels.duration.survfunc import CumIncidenceRight  # slow to import

    status = np.where(part["outcome"] == part["cause"], 1, 2 * part["outcome"].notna())
    time, years = part["time"].to_numpy(), part["years"].iloc[0]
    if time.max() < years and status[time.argmax()] == 0:
        return np.nan, np.nan
    if not (status[time <= years] == 1).any():
        return 0.0, 0.0
    with np.errstate(invalid="ignore", divide="ignore"):
        found = CumIncidenceRight(time, status)
    last = np.searchsorted(found.times, years, side="right") - 1
    return float(found.cinc[0][last]), float(found.cinc_se[0][last])
