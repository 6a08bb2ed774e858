"""The sigmoid model, extended for forecasting."""

from dataclasses import dataclass, replace

from diseasecourse.cohort import Cohort
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.survival_fit import SurvivalFit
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

    The fit's summary has ``onset``, ``onset_effect``, ``rate`` (the median slope), ``baseline``,
    ``baseline_effect`` and ``amplitude`` as in :class:`SigmoidModel`, at the mean age of entry;
    ``drift`` (a year, at entry) and ``first_visit`` in each marker's units; and the log hazard
    ratios ``hazard_age`` (a year), ``hazard_effect`` and ``hazard_level`` (a unit of a marker).

    Args:
        correlated: Shared latents tie the slope to the onsets, and markers to each other.
        offsets: Each subject has a healthy level of their own for each marker.
        entry: Age at entry is a covariate, and the first visit may read high or low.
        drift: Each series wanders from its sigmoid after entry, at a pace that slows.
        robust_noise: Noise is skewed and heavy-tailed, and grows with the marker's level.
        bounded: A score at one of its marker's bounds means "this or beyond".
        hazard: If the cohort has ``end`` and ``event``, the markers' levels drive a hazard of
            that event, and forecasts are for subjects who have not yet had it.
        calibrated: Forecasts are moved and widened by as much as they prove wrong when training
            subjects' later visits are forecast from their first ones. The move depends on the
            horizon, the forecast's level and the recent values. A forecast is then for someone who
            is still being measured at that age. The median of a score with evenly spaced values is
            the nearest of them.
    """

    correlated: bool = True
    offsets: bool = True
    entry: bool = True
    drift: bool = True
    robust_noise: bool = True
    bounded: bool = True
    hazard: bool = True
    calibrated: bool = True

    def encode(self, cohort: Cohort, *, plain: bool, **options: bool) -> Encoding:
        """Return what a fit decides beforehand. By default its clock is a blend."""
        found = super().encode(cohort, plain=plain, bounded=self.bounded)
        if self.clock == "auto" and self.entry and cohort.has_ages:
            return replace(found, clock="blend")
        return replace(found, clock="age") if found.clock == "plain" else found

    @property
    def tests_clock(self) -> bool:
        """False: it estimates the blend from the start, or has been told to ignore entry."""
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
