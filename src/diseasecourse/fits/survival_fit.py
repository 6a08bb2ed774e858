"""What a fit with a hazard offers beyond every fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, validation
from diseasecourse.errors import DataError
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.request import Request, crossed

_MOMENT = 0.01  # years by which rounding may have moved an age


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalFit(Fit):
    """A fitted model that may have a hazard, as all three can."""

    def survival(self, history: Cohort, at: pd.DataFrame) -> pd.DataFrame:
        """Return subject, age and survival: the chance of reaching each age without the event.

        It is conditional on the measurements in ``history``, and on lasting until the latest.

        Raises:
            DataError: If the fit has no hazard, a subject has no measurement to start from, or an
                age comes before their latest one.
        """
        if self.composition.events is None:
            raise DataError(
                "This fit has no hazard. Train it with hazard=True, on a cohort that has end, "
                "event and at least one event."
            )
        request = Request(self.encoding, history, at)
        unseen = ~np.isin(request.owner, request.panel.subject)
        if unseen.any():
            raise DataError(
                f"Subject {at['subject'][unseen].tolist()[0]!r} has no measurement, so there is no "
                "age from which to count survival; add a visit."
            )
        early = pd.Series(request.ahead * self.encoding.age_scale < -_MOMENT, at.index)
        complaint = (
            "that is before the subject's latest measurement, from which survival is counted. Ask "
            "for a later age (not years from now), or give only the history up to then"
        )
        validation.refuse_first(early, at["age"], at["subject"], complaint)
        chances = self._by_row(history, at, lambda f: f.mixture.survival())
        return crossed(at).assign(survival=np.clip(chances, 0, 1))
