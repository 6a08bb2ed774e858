"""Test a model's staging against an outcome that it never saw, such as death or a diagnosis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.evaluation.folds import Fold

if TYPE_CHECKING:
    from diseasecourse.fits.fit import Fit


def first_visit(cohort: Cohort) -> pd.DataFrame:
    """Return the age, markers and covariates at each subject's first visit, indexed by subject."""
    return cohort.first_visits(1).to_frame().set_index("subject")


def first_visit_stage(fit: "Fit", cohort: Cohort) -> pd.Series:
    """Return each subject's age minus their mean onset, in years, from the first visit alone.

    It is a score to be tested against an outcome, so it uses onsets that failed a check too.
    """
    onsets = fit.unchecked().onsets(cohort.first_visits(1))
    return (first_visit(cohort)["age"] - onsets.mean(axis=1)).rename("stage")


def held_out_cox(
    features: pd.DataFrame, outcome: pd.DataFrame, folds: Sequence[Fold], penalty: float = 0.01
) -> pd.Series:
    """Return each test subject's log relative hazard, from a Cox model of the training subjects.

    Args:
        features: Numbers or categories, by subject. A gap takes the training median.
        outcome: ``time`` and ``event``, by subject. Subjects that it lacks are left out.
        folds: Who trains each model, and whom it scores.
        penalty: The weight of a ridge penalty, which keeps rare signs from diverging.
    """
    from lifelines import CoxPHFitter  # slow to import

    numbers = pd.get_dummies(features.loc[outcome.index], drop_first=True).astype(float)
    numbers = numbers.set_axis([f"x{index}" for index in range(numbers.shape[1])], axis=1)
    scores = []
    for fold in folds:
        train, test = (numbers[numbers.index.isin(ids)] for ids in (fold.train, fold.test))
        train, test = train.fillna(train.median()), test.fillna(train.median())
        cox = CoxPHFitter(penalizer=penalty).fit(
            train.join(outcome[["time", "event"]]), "time", "event"
        )
        scores.append(cox.predict_log_partial_hazard(test))
    return pd.concat(scores).reindex(outcome.index)


def concordance(
    risks: pd.DataFrame,
    outcome: pd.DataFrame,
    *,
    within: Sequence[Fold] = (),
    n_resamples: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Return Harrell's concordance of each column of risks, and its difference from the first.

    Only subjects with every score and an outcome count, so all rows describe the same people. The
    95% intervals resample those subjects, and take the scores as given.

    Args:
        risks: A column a score, by subject. Higher predicts an earlier event.
        outcome: ``time``, and ``event`` (1, or 0 if censored), by subject.
        within: If given, only subjects tested in the same fold are compared, so that both scores
            of a pair come from one fit.
        n_resamples: The size of the bootstrap.
        seed: For the bootstrap.

    Returns:
        A row a score: subjects, concordance, lower, upper, and ``difference`` from the first
        score with ``difference_lower`` and ``difference_upper``.
    """
    ids = risks.dropna().index.intersection(outcome[["time", "event"]].dropna().index)
    time, event = outcome.loc[ids, "time"].to_numpy(), outcome.loc[ids, "event"].to_numpy(bool)
    n = len(ids)
    # [event, subject]: who is known to have outlasted each event. Holding the pairs lets a
    # resample be a reweighting of them.
    outlasted = (time[event, None] < time) | ((time[event, None] == time) & ~event)
    if within:
        tested = np.array([ids.isin(fold.test) for fold in within])  # [fold, subject]
        outlasted &= tested.T[event] @ tested
    counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), n_resamples)
    weights = np.vstack([np.ones(n), counts])

    def total(pairs: np.ndarray) -> np.ndarray:
        return np.asarray(((weights[:, event] @ pairs) * weights).sum(axis=1))

    credit = [(1 + np.sign(r[event, None] - r)) / 2 for r in risks.loc[ids].to_numpy(float).T]
    draws = np.array([total(outlasted * right) for right in credit]) / total(outlasted)
    columns: dict[str, np.ndarray] = {}
    for name, prefix, values in (
        ("concordance", "", draws),
        ("difference", "difference_", draws - draws[0]),
    ):
        lower, upper = np.nanquantile(values[:, 1:], [0.025, 0.975], axis=1)
        columns |= {name: values[:, 0], f"{prefix}lower": lower, f"{prefix}upper": upper}
    return pd.DataFrame({"subjects": n} | columns, risks.columns)


def verdict(ranks: pd.DataFrame, rival: str) -> str:
    """Return how the first score of a :func:`concordance` table compares with a rival, in words."""
    low, high = (ranks[f"difference_{side}"][rival] for side in ("lower", "upper"))
    return "better than" if high < 0 else "worse than" if low > 0 else "indistinguishable from"


def concordance_table(ranks: pd.DataFrame, same_fold: pd.DataFrame) -> pd.DataFrame:
    """Return the results of :func:`concordance`, pooled and within folds, laid out for print."""

    def interval(prefix: str) -> list[str]:
        ends = zip(ranks[f"{prefix}lower"], ranks[f"{prefix}upper"], strict=True)
        return [f"{a:z.3f} to {b:z.3f}".replace("-", "−") if a < b else "–" for a, b in ends]

    return pd.DataFrame(
        {
            "Concordance": ranks["concordance"],
            "95% interval": interval(""),
            f"Minus {ranks.index[0]}": interval("difference_"),
            "Within folds": same_fold["concordance"],
        }
    )


def order_agreement(onsets: pd.DataFrame, gap: float = 2.0) -> pd.DataFrame:
    """Return the pairs of markers that a reference fit puts over ``gap`` years apart.

    Args:
        onsets: A row a marker and a column a fit. The first column is the reference.
        gap: Closer pairs are left out.

    Returns:
        earlier, later, years (between them in the reference), and ``reversed_in``: the number of
        the other fits that put them in the opposite order.
    """
    rows = [
        (earlier, later, lag.iloc[0], int((lag.iloc[1:] < 0).sum()))
        for earlier in onsets.index
        for later in onsets.index
        if (lag := onsets.loc[later] - onsets.loc[earlier]).iloc[0] > gap
    ]
    return pd.DataFrame(rows, columns=["earlier", "later", "years", "reversed_in"])
