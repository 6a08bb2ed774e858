"""When each subject was on treatment, and whether that can tell what treatment does."""

import numpy as np
import pandas as pd

from diseasecourse.cohort.cohort import Cohort
from diseasecourse.cohort.covariates import FEW


def spells(cohort: Cohort, arms: bool = False) -> np.ndarray:
    """Return the ``[subject, spell, 2]`` ages at which treatment began and stopped.

    A spell that has not stopped by the latest visit goes on for ever. Spare ones are NaN. With
    ``arms``, one that is under way at the first visit has been so since entry, and starts at −∞.
    """
    visits = cohort.visits[["subject", "age"]]
    treated = pd.Series(cohort.treatment, visits.index)
    changes = visits[treated != treated.groupby(visits["subject"]).shift(fill_value=0)]
    spell, stops = np.divmod(changes.groupby("subject").cumcount().to_numpy(), 2)
    found = np.full((cohort.n_subjects, spell.max(initial=0) + 1, 2), np.nan)
    found[cohort.locate(changes["subject"]), spell, stops] = changes["age"]
    found[..., 1][np.isnan(found[..., 1]) & ~np.isnan(found[..., 0])] = np.inf
    if arms:
        first = visits["age"].groupby(visits["subject"]).min().reindex(cohort.subject_ids)
        found[found[:, 0, 0] == first.to_numpy(), 0, 0] = -np.inf
    return found


def in_arms(cohort: Cohort) -> bool:
    """Return whether nobody's treatment ever changes, as if it were a trial's arm."""
    visits = cohort.visits
    return bool(pd.Series(cohort.treatment).groupby(visits["subject"]).nunique().max() <= 1)


def treated_share(cohort: Cohort) -> pd.Series:
    """Return the share of the time between measurements for which each subject was treated.

    It is NaN for a subject measured at fewer than two visits.
    """
    ages = cohort.to_long().groupby("subject")["age"].agg(["min", "max"])
    first, last = ages.reindex(cohort.subject_ids).to_numpy().T
    within = spells(cohort).clip(first[:, None, None], last[:, None, None])
    exposure = np.nansum(within[..., 1] - within[..., 0], axis=1)
    return pd.Series(exposure / np.where(last > first, last - first, np.nan), cohort.subject_ids)


def lacking_contrast(share: pd.Series) -> str:
    """Return why these shares cannot show an effect of treatment, or "" if they can."""
    for count, how in ((share > 0).sum(), "on"), ((share < 1 - 1e-9).sum(), "off"):
        if count < FEW:
            return f"fewer than {FEW} subjects were followed {how} treatment"
    return ""
