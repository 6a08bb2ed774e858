"""What a fit with a hazard offers beyond every fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.request import crossed


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalFit(Fit):
    """A fitted model that may have a hazard, as all three can."""

    def survival(self, history: Cohort, at: pd.DataFrame) -> pd.DataFrame:
        """Return subject, age and survival: the chance of reaching each age without the event.

        It is conditional on the measurements in ``history``, and on lasting until the latest.

        Raises:
            DataError: If the fit has no hazard, or a subject has no measurement to start from.
        """
        if self.composition.events is None:
            raise DataError(
                "This fit has no hazard. Train it with hazard=True, on a cohort that has end, "
                "event and at least one event."
            )
        chances = self._by_row(history, at, lambda f: f.mixture.survival())
        unseen = ~np.isin(history.locate(at["subject"]), self._scorer.panel(history).subject)
        if unseen.any():
            raise DataError(
                f"Subject {at['subject'][unseen].tolist()[0]!r} has no measurement, so there is no "
                "age from which to count survival; add a visit."
            )
        return crossed(at).assign(survival=np.clip(chances, 0, 1))
