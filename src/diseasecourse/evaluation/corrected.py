"""The extended model's correction of forecasts, for any other method."""

from dataclasses import dataclass
from typing import Any

from diseasecourse.cohort import Cohort


@dataclass(frozen=True)
class Corrected:
    """A method whose forecasts are moved and widened by as much as they prove wrong in training.

    Its fit has ``forecast``, ``quantiles`` and ``probability_worse``. The wrapped fit is ``raw``.
    It treats every marker as continuous, and takes logarithms where a model would.

    Args:
        method: A model or baseline. If its fit has no ``quantiles``, its points are given a normal
            distribution, whose width the correction then learns.
    """

    method: Any

    def fit(self, cohort: Cohort, **options: Any) -> Any:
        """Return the method's fit with these options, corrected on the same cohort."""
        from diseasecourse.fits.wrapped import CorrectedFit  # loads TensorFlow

        return CorrectedFit.of(self.method.fit(cohort, **options), cohort)
