"""Wang and Wang's Multilayer Exponential Family Factor model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError, check_count
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.factor_fit import FactorFit
from diseasecourse.models.model import Model
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.families import Gaussian, Mixture
from diseasecourse.parts.levels import AgeingLevel
from diseasecourse.parts.populations import Factors
from diseasecourse.parts.resilience import Resilience

_CONTINUOUS = {"smooth": Gaussian(), "mixture": Mixture()}


@dataclass(frozen=True, repr=False)
class MEFF(Model[FactorFit]):
    """The model of Wang and Wang: a few factors shift the onsets of many markers.

    The fit's summary has these parameters, each by marker:

    =====================  =============================================================
    ``onset``              μ + θᵀx: the inflection age, at mean covariates
    ``onset_effect``       θ: years per unit of a covariate
    ``rate``               −b, in logits a year
    ``loading_…``          Λ: years per unit of a shared factor, or of a modality's own
    ``resilience``         η₀: the log odds of never progressing, with covariates at zero
    ``resilience_effect``  η₁
    ``step_2``, …          δ_c: the logits by which level c lags level 1 (ordinal)
    ``baseline``           β₀ + a: the healthy value at age zero and covariates zero
    ``baseline_effect``    the covariates' part of β₀
    ``ageing``             β₁: the healthy change a year
    ``amplitude``          the change on progressing: −a if lower is worse
    ``noise_sd``           σ_k
    =====================  =============================================================

    The loadings of each set of factors are rotated to be lower triangular on one anchor marker a
    factor, and signed so that a higher factor means a later onset of its anchor.

    Args:
        n_shared: The number of factors that all markers share.
        n_specific: The number of each modality's own factors, at most one for each of its markers.
            A single modality has none, since they could not be told from the shared ones.
        continuous: ``"smooth"`` for a mean that follows the sigmoid, or ``"mixture"`` for the
            paper's text, where the sigmoid is the chance of being impaired at a visit.
        anchors: A marker for each shared factor. By default, each in turn is the marker with the
            largest loadings, in logits, that the earlier factors leave unexplained. The same rule
            replaces an anchor that does not worsen, and so has no loadings.
    """

    n_shared: int = 1
    n_specific: int = 1
    continuous: Literal["smooth", "mixture"] = "smooth"
    anchors: Sequence[str] | None = None
    hazard: bool = field(default=False, kw_only=True)

    fit_class = FactorFit

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("n_shared", self.n_shared, 0)
        check_count("n_specific", self.n_specific, 0)
        if self.continuous not in _CONTINUOUS:
            raise DataError(f"continuous must be 'smooth' or 'mixture', not {self.continuous!r}.")
        if self.anchors is not None:
            anchors = (self.anchors,) if isinstance(self.anchors, str) else tuple(self.anchors)
            object.__setattr__(self, "anchors", anchors)
            if not len(set(anchors)) == len(anchors) == self.n_shared:
                raise DataError(f"Give {self.n_shared} different anchors, one a shared factor.")

    def encode(self, cohort: Cohort, *, plain: bool, **options: bool) -> Encoding:
        """Return what a fit decides beforehand.

        The mixture's leaps between its states would pass for noise that grows with the level, so
        it takes logarithms only on request.
        """
        logs = not plain and self.continuous == "smooth"
        return super().encode(cohort, plain=plain, ordinal=True, logs=logs)

    def compose(self, encoding: Encoding) -> Composition:
        """Return the parts for these markers and covariates."""
        parts = self._factors(encoding), AgeingLevel(), _CONTINUOUS[self.continuous]
        return self._composed(encoding, *parts, Resilience(), hazard=self.hazard)

    def in_words(self, parts: Composition) -> str:
        """Return some sentences that name the model and say how its subjects differ."""
        n_own = len(cast(Factors, parts.population).names) - self.n_shared
        factors = f"{self.n_shared} shared by all markers" + f" and {n_own} by one modality" * bool(
            n_own
        )
        states = " A continuous marker is healthy or impaired anew at each visit."
        return (
            "We used the multilayer exponential family factor model of Wang and Wang "
            "(Biostatistics 25:203), in which each marker follows an S-shaped curve unless the "
            "subject is resilient to it. Its onset is the midpoint of that curve, and is moved by "
            f"latent factors ({factors})."
        ) + states * (self.continuous == "mixture")

    def _factors(self, encoding: Encoding) -> Factors:
        modalities = [scale.marker.modality or "other" for scale in encoding.markers]
        if self.n_shared > len(modalities):
            raise DataError(
                f"{len(modalities)} markers cannot support {self.n_shared} shared factors; "
                f"use n_shared={len(modalities)} or fewer."
            )
        steady = [scale.direction <= 0 for scale in encoding.markers]
        worsening = [name for name, out in zip(modalities, steady, strict=True) if not out]
        names, own = [f"shared_{index + 1}" for index in range(self.n_shared)], {}
        for name in sorted(set(worsening)):
            count = min(self.n_specific, worsening.count(name)) if len(set(worsening)) > 1 else 0
            own[name] = tuple(range(len(names), len(names) + count))
            names += [name if self.n_specific == 1 else f"{name}_{i + 1}" for i in range(count)]
        if not names:
            raise DataError("These settings leave no factors; use n_shared=1 or more.")
        specific = tuple(() if out else own[n] for n, out in zip(modalities, steady, strict=True))
        anchors = tuple(-1 if steady[k] else k for k in map(encoding.index, self.anchors or ()))
        return Factors(
            int(self.n_shared),
            specific,
            len(encoding.covariates),
            tuple(names),
            anchors,
            self._acts("pace"),
        )
