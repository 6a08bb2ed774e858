"""Drawing a pool of patients from a fit."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Protocol

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, rebuilt
from diseasecourse.cohort.outcomes import causes_of
from diseasecourse.errors import DataError, check_count
from diseasecourse.trials.anchor import Anchor
from diseasecourse.trials.pool import Pool
from diseasecourse.trials.slopes import FEWEST, Records, schedule

SCREENING_YEARS = 1 / 12  # from screening to randomisation
_ANCHORING = 6000  # patients simulated at the recruits' own visits
_OVERDUE = 0.9  # the quantile of the gaps between visits after which one has been missed


class Simulator(Protocol):
    """A fit, or anything else that draws new subjects at a design's ages."""

    def simulate(self, design: Cohort, *, seed: int) -> Cohort: ...


def simulate_pool(
    fit: Simulator,
    recruits: Cohort,
    *,
    slowing: float,
    visits: Sequence[float],
    dropout: float | None = None,
    anchored: bool = True,
    n_subjects: int = 20_000,
    seed: int,
) -> Pool:
    """Return new patients drawn from a fit, each followed with and without treatment.

    Patients are screened once, a month before randomisation. That visit is not analysed, so
    enrolling by it brings no regression to the mean into the slopes. A treated patient, ``t``
    years on, is as they would have been untreated after ``(1 − slowing) t`` years, in every marker
    that worsens. If the fit has a hazard, patients die at the rate that their markers give.

    Args:
        fit: A fitted model, or any object with a fit's ``simulate(design, seed=)``.
        recruits: People like those to be screened, and followed without treatment. Their markers
            are simulated, and their ages at the first visit and covariates are resampled.
        slowing: The share of progression that treatment prevents, such as 0.3, or 0 for none.
        visits: Years from randomisation to each visit, such as ``[0, 0.5, 1, 1.5, 2]``.
        dropout: The share of living patients who leave in a year. By default it is the recruits',
            or 0 if they had fewer than 30 return visits.
        anchored: Whether the pool may never promise more power than the recruits' own slopes do.
            :meth:`Pool.optimism` explains it.
        n_subjects: The size of the pool. A narrow criterion or a weak endpoint needs a larger one.
        seed: Decides the patients.

    Raises:
        DataError: If the fit failed its predictive check on one of the recruits' markers.
    """
    times = schedule(visits)
    if not 0 <= slowing < 1:
        raise DataError(f"slowing must be at least 0 and below 1, such as 0.3, not {slowing!r}.")
    dropout = _dropout(recruits, times[-1]) if dropout is None else dropout
    if not (isinstance(dropout, Real) and 0 <= dropout < 1):
        raise DataError(f"dropout must be at least 0 and below 1, such as 0.1, not {dropout!r}.")
    check_count("n_subjects", n_subjects, 100, 1_000_000)
    for name in set(recruits.marker_names) - set(recruits.to_long()["marker"]):
        raise DataError(
            f"Marker {name!r} is never observed in the recruits; "
            "leave it out with cohort.with_markers(...)."
        )
    for check in getattr(fit, "findings", ()):
        doubtful = check.check == "predictive" and check.withholds != "nothing"
        if doubtful and check.marker in recruits.marker_names:
            raise DataError(
                f"{check.message} A trial planned on them would be the wrong size; fit the "
                "extended model, or leave that marker out of the recruits."
            )
    recruits = recruits.select(recruits.visits["subject"].unique())
    rng, real = np.random.default_rng(seed), Records.of(recruits, times[-1])
    who = rng.integers(recruits.n_subjects, size=n_subjects)
    screening, *arms = _followed(fit, recruits, who, np.tile(times, (n_subjects, 1)), slowing, seed)
    left = rng.random((n_subjects, 1, 1)) > (1 - dropout) ** times[:, None]
    anchor = None
    if anchored and slowing and np.isfinite(real.years[:, 1:]).any():
        who = np.resize(
            np.arange(recruits.n_subjects), max(min(n_subjects, _ANCHORING), recruits.n_subjects)
        )
        _, *alike = _followed(fit, recruits, who, real.years[who], slowing, seed)
        control, treated = (Records(real.years[who], arm + 0 * real.values[who]) for arm in alike)
        anchor = Anchor(real, control, treated, slowing)
    values = np.where(left, np.nan, arms)
    return Pool(screening, times, values[0], values[1], float(dropout), anchor)


def _followed(
    fit: Any, recruits: Cohort, who: np.ndarray, years: np.ndarray, slowing: float, seed: int
) -> tuple[Cohort, np.ndarray, np.ndarray]:
    """Return the screening visits of patients like some recruits, and their values in each arm."""
    known = recruits.to_frame()
    # A design says which cells to draw, and any possible value will do for that.
    filler = {name: known[name].dropna().iloc[0] for name in recruits.marker_names}
    entrants = known.drop_duplicates("subject").iloc[who].assign(subject=range(len(who)), **filler)
    since = np.column_stack([np.zeros(len(who)), SCREENING_YEARS + years])
    subject, visit = np.nonzero(np.isfinite(since))
    rows, elapsed, arms = entrants.iloc[subject], since[subject, visit], []
    for treated in 0, 1:  # with one seed, so that both arms hold the same people
        if hasattr(fit, "with_slowing"):
            design = rebuilt(recruits, rows.assign(age=rows["age"] + elapsed))
            design = design.with_treatment(treated * (visit > 0))
            arms.append(fit.with_slowing(slowing).simulate(design, seed=seed, deaths=True))
        else:  # it knows nothing of treatment, so it is asked for earlier ages
            saved = treated * slowing * np.maximum(elapsed - SCREENING_YEARS, 0)
            design = rebuilt(recruits, rows.assign(age=rows["age"] + elapsed - saved))
            arms.append(fit.simulate(design, seed=seed))
    values = np.full((2, *since.shape, len(recruits.markers)), np.nan)
    values[:, subject, visit] = [
        arm.to_frame().reindex(columns=recruits.marker_names) for arm in arms
    ]
    screening = replace(arms[0].first_visits(1), synthetic=True)
    untreated = screening.with_treatment(None if recruits.treatment is None else 0)
    return untreated, values[0, :, 1:], values[1, :, 1:]


def _dropout(recruits: Cohort, length: float) -> float:
    """Return the share of recruits who stopped coming each year, though they were alive."""
    ages = recruits.visits.groupby("subject")["age"]
    if len(gaps := ages.diff().dropna()) < FEWEST:
        return 0.0
    first, overdue = ages.min(), gaps.quantile(_OVERDUE)
    # Someone left between their last visit and the next one that was due.
    last, until = ages.max() - first + gaps.median() / 2, pd.Series(length, first.index)
    if (table := recruits.follow_up) is not None:
        cause = causes_of(table)
        death = table["end"].where(cause.notna() & ~cause.isin(recruits.diagnoses)) - first
        until = death.reindex(first.index).fillna(np.inf).clip(upper=length)
    # Leaving is seen only once a visit is overdue, so the last stretch shows nothing.
    watched = (until - overdue + gaps.median() / 2).clip(lower=0)
    left, at_risk = (last <= watched).sum(), np.minimum(last, watched).sum()
    return float(-np.expm1(-left / at_risk)) if at_risk > 0 else 0.0
