"""One climb of one model, and what it says of a parameter that it held fixed."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from diseasecourse.fits.encoding import Encoding
from diseasecourse.inference.estimator import Result
from diseasecourse.inference.panel import Array
from diseasecourse.inference.prior import Prior
from diseasecourse.parts.composition import Composition

_FALSE_ALARM = 0.0124  # as for 2.5 standard errors


class Attempt(NamedTuple):
    """A model with one clock, and a fit of it."""

    encoding: Encoding
    parts: Composition
    prior: Prior
    result: Result

    @property
    def delay(self) -> float:
        """The years by which the clock is set back for each year of age at entry."""
        return float(getattr(self.parts.layout.values(self.result.theta), "entry_delay", 0.0))

    @property
    def from_entry(self) -> bool:
        """Whether onsets say more as years from entry than as ages."""
        return nearer_clock(self.delay) == "entry"

    def score(self, name: str) -> tuple[Array, Array]:
        """Return the gradient in a parameter, and its covariance once the others have adjusted."""
        theta, scores, own = self.result.theta, self.result.scores, self.parts.layout.mask(name)
        assert scores is not None
        others = replace(self.prior, free=self.prior.free & ~own)
        if not np.isfinite(scores[:, others.free | own]).all():
            return np.zeros(own.sum()), np.zeros((own.sum(),) * 2)
        centred = scores - scores.mean(axis=0)
        ours, rest = centred[:, own].astype(float), centred @ others.jacobian(theta)
        shared, theirs = rest.T @ ours, rest.T @ rest + others.precision(theta).toarray()
        explained = shared.T @ np.linalg.solve(theirs, shared)
        return scores[:, own].sum(axis=0, dtype=float), ours.T @ ours - explained

    def calls_for(self, name: str) -> bool:
        """Return whether a score test finds it worth fitting again with that parameter free."""
        pull, covariance = self.score(name)
        statistic = pull @ np.linalg.pinv(covariance, hermitian=True) @ pull
        return bool(statistic > special.chdtri(len(pull), _FALSE_ALARM))


def nearer_clock(delay: float) -> Literal["age", "entry"]:
    """Return the fixed clock that a blend with this delay is more like."""
    return "entry" if delay > 0.5 else "age"
