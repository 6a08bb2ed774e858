"""What a fit with a hazard offers beyond every fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, validation
from diseasecourse.cohort.outcomes import causes_of
from diseasecourse.errors import DataError
from diseasecourse.fits.curves import years_in
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.request import Request
from diseasecourse.fits.risks import cumulative_incidence, undiagnosed
from diseasecourse.inference.panel import Array
from diseasecourse.parts.events import Hazard

_MOMENT = 0.01  # years by which rounding may have moved an age
_LIFETIME = 120


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalFit(Fit):
    """A fitted model that may have a hazard, as all three can."""

    def risk(self, history: Cohort, years: float | Sequence[float] = (1, 5)) -> pd.DataFrame:
        """Return subject, years, cause and risk: the chance that the cause strikes first by then.

        Years count from each subject's latest measurement, when they are taken to have had no
        event, and any treatment goes on as it was then. The causes compete, so their risks add up
        to the chance of any event. The risk is NaN for a subject who has no measurement, or who
        ``history`` says had been diagnosed by then.

        Raises:
            DataError: If the fit has no hazard.
        """
        causes, horizons, scorer = self._hazard.causes, years_in(years, "years"), self._forecaster
        if not ((horizons >= 0) & (horizons <= _LIFETIME)).all():
            raise DataError(f"years count from the latest visit, from 0 to {_LIFETIME}: {years!r}.")
        rising, asked = np.unique(horizons, return_inverse=True)
        risks = scorer.by_subject(
            history,
            lambda some: cumulative_incidence(scorer, some, rising),
            (len(rising), len(causes)),
        )
        risks[~self._at_risk(history)] = np.nan
        keys = [history.subject_ids, horizons, causes]
        index = pd.MultiIndex.from_product(keys, names=["subject", "years", "cause"])
        return pd.DataFrame({"risk": risks[:, asked].ravel()}, index).reset_index()

    def survival(self, history: Cohort, at: pd.DataFrame) -> pd.DataFrame:
        """Return subject, age and survival: the chance of reaching each age without any event.

        It is conditional on the measurements in ``history``, and on lasting until the latest.

        Raises:
            DataError: If the fit has no hazard, a subject has no measurement to start from, or an
                age comes before their latest one.
        """
        self._hazard  # noqa: B018 - refuses a fit that has none
        request = Request(self.encoding, history, at)
        at = request.at
        unseen = ~np.isin(request.owner, request.panel.subject)
        if unseen.any():
            raise DataError(
                f"Subject {at['subject'][unseen].tolist()[0]!r} has no measurement, so there is no "
                "age from which to count survival; add a visit."
            )
        early = pd.Series(request.ahead * self.encoding.age_scale < -_MOMENT, at.index)
        complaint = (
            "that is before the subject's latest measurement, from which survival is counted. Ask "
            "for a later age, or give only the history up to then. To count from that measurement, "
            "call the column years"
        )
        validation.refuse_first(early, at["age"], at["subject"], complaint)
        request.panel, chances = undiagnosed(request.panel), np.empty(len(at))
        for rows, predictive in self._forecaster.predictives(request):
            chances[rows] = np.clip(predictive.survival(), 0, 1)
        at_risk = self._at_risk(history)[request.owner]
        return request.at.assign(survival=np.where(at_risk, chances, np.nan))

    @property
    def _hazard(self) -> Hazard:
        if self.composition.events is None:
            raise DataError(
                "This fit has no hazard. Train it with hazard=True, on a cohort that has end, "
                "event and at least one event."
            )
        return self.composition.events

    def _at_risk(self, history: Cohort) -> Array:
        """Return whether each subject has a measurement, and no diagnosis by the latest."""
        latest = self._scorer.cells(history).groupby("subject")["age"].max()
        latest = latest.reindex(history.subject_ids)
        if (table := history.follow_up) is None:
            return np.asarray(latest.notna())
        ours = zip(self._hazard.causes, self._hazard.terminal, strict=True)
        diagnoses = history.diagnoses | {cause for cause, terminal in ours if not terminal}
        diagnosed = causes_of(table).isin(diagnoses) & (table["end"] <= latest)
        return np.asarray(latest.notna() & ~diagnosed)
