"""What a fitted factor model offers beyond every fit."""

from dataclasses import dataclass
from typing import cast

import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.fits.survival_fit import SurvivalFit
from diseasecourse.parts.populations import Factors


@dataclass(frozen=True, eq=False, repr=False)
class FactorFit(SurvivalFit):
    """A fitted :class:`~diseasecourse.MEFF`."""

    @property
    def _factors(self) -> Factors:
        return cast(Factors, self.composition.population)

    def factors(self, cohort: Cohort) -> pd.DataFrame:
        """Return each subject's posterior mean factors: the shared ones, then each modality's.

        They are standard normal in the population. Higher means a later onset of the markers
        with positive loadings.
        """
        scorer, names = self._scorer, pd.Index(self._factors.names, name="factor")
        means = scorer.by_subject(
            cohort, lambda p: scorer.latent_means(p).shared[:, : len(names), 0], names.shape
        )
        return pd.DataFrame(means, cohort.subject_ids, names)

    def loadings(self) -> pd.DataFrame:
        """Return the years by which one unit of each factor (columns) delays each marker."""
        loadings = self._factors.loadings(self.composition.layout.values(self.theta[None]))
        years = self.encoding.age_scale * loadings.numpy()[0, self.encoding.user_order]
        markers = pd.Index(self.encoding.marker_order, name="marker")
        return pd.DataFrame(years, markers, pd.Index(self._factors.names, name="factor"))

    def shifts(self, cohort: Cohort) -> pd.DataFrame:
        """Return the years by which the factors delay each subject's (rows) markers: Λu."""
        return self.factors(cohort) @ self.loadings().T

    def resilience(self, cohort: Cohort) -> pd.DataFrame:
        """Return the probability that each subject (rows) never progresses on each marker."""
        scorer = self._scorer
        return scorer.by_subject_and_marker(cohort, lambda panel: scorer.nodes(panel).resilience)
