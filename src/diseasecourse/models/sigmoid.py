"""Zhu and Sabuncu's model: each marker of each subject follows a sigmoid in age."""

from dataclasses import dataclass, field

from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.survival_fit import SurvivalFit
from diseasecourse.models.model import Model
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.families import Gaussian
from diseasecourse.parts.levels import CovariateLevel, Level
from diseasecourse.parts.populations import IndependentOnsets


@dataclass(frozen=True, repr=False)
class SigmoidModel(Model[SurvivalFit]):
    """The model of Zhu and Sabuncu (2018): a slope a subject, and an onset a subject and marker.

    An ordinal marker's log odds are its ``steepness`` times the sigmoid's, with ``step_2``, … as
    in :class:`MEFF`. The fit's summary has these parameters too:

    ================  ==================================================================
    ``onset``         a + vᵀx: the inflection age, at mean covariates
    ``onset_effect``  v: years per unit of a covariate
    ``onset_sd``      σ_p, in years
    ``rate``          wᵀx + b at mean covariates: the mean slope, in logits a year
    ``rate_effect``   w: the change in slope per unit of a covariate
    ``rate_sd``       σ_s
    ``baseline``      h: the marker's value long before its onset
    ``amplitude``     c: its whole change, negative if lower is worse
    ``noise_sd``      σ_k
    ================  ==================================================================
    """

    hazard: bool = field(default=False, kw_only=True)

    def compose(self, encoding: Encoding) -> Composition:
        """Return the parts for these markers and covariates."""
        parts = (
            IndependentOnsets(),
            CovariateLevel() if self._acts("level") else Level(),
            Gaussian(),
        )
        return self._composed(encoding, *parts, hazard=self.hazard)

    def in_words(self, parts: Composition) -> str:
        """Return some sentences that name the model and say how its subjects differ."""
        return (
            "We used the sigmoid model of Zhu and Sabuncu (2018), in which each marker follows an "
            "S-shaped curve. Each subject has a random slope, and for each marker an independent "
            "random onset, which is the midpoint of its curve."
        )
