"""What a fit reports about its own optimisation."""

import time
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from diseasecourse.inference.panel import Array
from diseasecourse.progress import progress_bar


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How a fit went. Objectives are in nats, for standardised markers, and exclude the prior.

    Attributes:
        converged: Whether the stopping rule was met.
        elbo: The objective after each iteration: the ELBO, and from ``refined_from`` on the
            tighter estimate of the log marginal likelihood.
        seconds: The time from the start of the fit to each iteration, compilation included.
        refined_from: The number of iterations spent on the ELBO.
        objective: The final objective.
        quadrature_error: How much it changes with twice the nodes. NaN for a sampled fit.
        restarts: The figure by which each start was judged; the highest was kept.
        imputed: The number of missing covariate values that took the mean or mode.
    """

    converged: bool
    elbo: Array = field(repr=False)
    seconds: Array = field(repr=False)
    refined_from: int
    objective: float
    quadrature_error: float
    restarts: tuple[float, ...] = ()
    imputed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "restarts", tuple(self.restarts))
        for name in ("elbo", "seconds"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    @property
    def iterations(self) -> int:
        """The number of steps taken."""
        return len(self.elbo)

    def to_frame(self) -> pd.DataFrame:
        """Return the trace: iteration, seconds, elbo, and stage (``"ELBO"`` or ``"refined"``)."""
        iteration = np.arange(1, self.iterations + 1)
        stage = np.where(iteration > self.refined_from, "refined", "ELBO")
        return pd.DataFrame(
            {"iteration": iteration, "seconds": self.seconds, "elbo": self.elbo, "stage": stage}
        )


class Trace:
    """Collects the objective step by step, and shows progress once a fit has run for a while."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.seconds: list[float] = []
        self._began = time.perf_counter()
        self.bar = progress_bar("Fitting", unit=" steps", delay=10)

    def record(self, value: float) -> None:
        """Note one more step."""
        self.values.append(value)
        self.seconds.append(time.perf_counter() - self._began)
        self.bar.set_postfix_str(f"objective {value:,.1f}", refresh=False)
        self.bar.update()


def read_only(values: Array) -> Array:
    """Return a copy that cannot be written to."""
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array
