"""The sigmoid model, extended for forecasting."""

from dataclasses import dataclass, replace

from diseasecourse.cohort import Cohort
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.survival_fit import SurvivalFit
from diseasecourse.markup import listing
from diseasecourse.models.model import Model
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.families import Skewed
from diseasecourse.parts.levels import DriftingLevel
from diseasecourse.parts.populations import CorrelatedTraits


@dataclass(frozen=True, repr=False)
class ExtendedSigmoidModel(Model[SurvivalFit]):
    """The sigmoid model with log-normal slopes, and the ingredients that improve its forecasts.

    *Entry* is a subject's first measurement, so give forecasts the whole history. Someone with
    no history is forecast as if entering at each age asked for (or at the first, in
    ``probability_ever_worse``). Onsets here describe only the sigmoid's part of a trajectory, and
    its rates and effects can be a tenth or more from the truth in a cohort of any size, which its
    intervals allow for. To order markers, prefer :class:`SigmoidModel` or :class:`MEFF`.

    The fit's summary has ``onset``, ``onset_effect``, ``rate`` (the median), ``baseline``,
    ``baseline_effect`` and ``amplitude`` as in :class:`SigmoidModel`, at the mean age of entry.
    Its other rows are these:

    ========================  ==========================================================
    ``drift``, ``memory``     the drift a year at entry, and the years in which it slows
    ``slope``, ``rate_sd``    the median slope that markers share, and the sd of its log
    ``rate_effect``           the change in that log per unit of a covariate
    ``common_…``              the part of the onsets' effects or loadings that all share
    ``…_entry``               the change for each year of age at entry
    ``…_loading_…``           the change per unit of the slope's latent, or of a factor
    ``…_sd``                  the spread between subjects that those latents leave
    ``first_visit``           by how much the first visit reads high
    ``noise_scale``           the noise's scale at entry, at the marker's mean
    ``noise_level``, ``…``    the change in its log with the level, and with time
    ``skew``, ``tail``        its lean, and the degrees of freedom of its tails
    ========================  ==========================================================

    Args:
        correlated: Shared latents tie the slope to the onsets, and markers to each other.
        offsets: Each subject has a healthy level of their own for each marker.
        entry: Age at entry is a covariate, and the first visit may read high or low. It is off by
            default, since it adds nothing to forecasts once the clock allows for entry.
        drift: Each series wanders from its sigmoid after entry, at a pace that slows.
        robust_noise: Noise is skewed and heavy-tailed, and grows with the marker's level.
        bounded: A score at one of its marker's bounds means "this or beyond".
        hazard: If the cohort has ``end`` and ``event``, the markers' levels drive a hazard of each
            cause, and forecasts are for subjects whose follow-up has not ended.
        calibrated: Forecasts are moved and widened by as much as they prove wrong when training
            subjects' later visits are forecast from their first ones. The move depends on the
            horizon, the forecast's level and the recent values. Risks are corrected likewise.
    """

    correlated: bool = True
    offsets: bool = True
    entry: bool = False
    drift: bool = True
    robust_noise: bool = True
    bounded: bool = True
    hazard: bool = True
    calibrated: bool = True

    def encode(self, cohort: Cohort, *, plain: bool, **options: bool) -> Encoding:
        """Return what a fit decides beforehand. By default its clock is a blend."""
        found = super().encode(cohort, plain=plain, bounded=self.bounded)
        if self.clock == "auto" and cohort.has_ages:
            return replace(found, clock="blend")
        return replace(found, clock="age") if found.clock == "plain" else found

    @property
    def tests_clock(self) -> bool:
        """False: it estimates the blend from the start."""
        return False

    def compose(self, encoding: Encoding) -> Composition:
        """Return the parts for these markers and covariates."""
        robust, drift, entry = self.robust_noise, self.drift, self.entry
        return self._composed(
            encoding,
            CorrelatedTraits(self.correlated, self.offsets, drift, entry),
            DriftingLevel(self.offsets, drift, entry),
            Skewed(robust, growing=robust and drift, first_visit=entry),
            hazard=self.hazard,
        )

    def in_words(self, parts: Composition) -> str:
        """Return some sentences that name the model and say how its subjects differ."""
        traits = ["onset (the curve's midpoint)", *["healthy level"] * self.offsets]
        traits += ["drift after entry"] * self.drift
        more = ["Three latent factors correlate these."] * self.correlated
        more += ["Age at entry is a covariate."] * self.entry
        more += ["Noise is skewed and heavy-tailed."] * (self.robust_noise and not self.family)
        first = (
            "We used an extension of the sigmoid model of Zhu and Sabuncu (2018), in which each "
            "marker follows an S-shaped curve. Each subject has a log-normal slope, and for each "
            f"marker a random {listing(traits)}."
        )
        return " ".join([first, *more])
