"""Which clock drives the disease: age, the time since entry, or a blend of the two."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from diseasecourse.fits.encoding import ClockKind, Encoding
from diseasecourse.inference.estimator import Result
from diseasecourse.inference.prior import Prior
from diseasecourse.parts.composition import Composition

#: The years by which each fixed clock is set back, for each year by which a subject entered late.
DELAYS: dict[ClockKind, float] = {"age": 0.0, "entry": 1.0}

_SUSPICIOUS = 2.5  # standard errors: a pull on the delay that is worth a second fit
_PLAINLY_BLENDED = 6.0  # standard errors from the nearer fixed clock, which then needs no fit
_GAIN = 3.3  # nats that a blend must gain, which chance gives one time in a hundred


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
        return self.delay > 0.5


def choose_clock(attempt: Callable[[ClockKind], Attempt]) -> Attempt:
    """Return the fit with the simplest clock that the data allow. Age has the benefit of doubt."""
    age = attempt("age")
    pull, information = _score(age)
    if not abs(pull) > _SUSPICIOUS * np.sqrt(information):
        return age
    blend = attempt("blend")

    def loss(other: Attempt) -> float:
        ours, theirs = (
            one.result.diagnostics.objective + age.prior.log_density(one.result.theta)
            for one in (blend, other)
        )
        return ours - theirs

    if not loss(age) > _GAIN:
        return age
    delay = blend.delay
    if abs(1 - delay) * np.sqrt(_score(blend, age.prior)[1]) > _PLAINLY_BLENDED or delay < 0.5:
        return blend
    entry = attempt("entry")
    return blend if loss(entry) > _GAIN else entry


def _score(fit: Attempt, others: Prior | None = None) -> tuple[float, float]:
    """Return the gradient in the delay, and its variance once the ``others`` have adjusted."""
    theta, _, scores = fit.result
    assert scores is not None
    others = others or fit.prior
    own = scores @ fit.parts.layout.flatten({"entry_delay": 1.0}, default=0.0)
    if not np.isfinite(scores[:, others.free]).all():
        return 0.0, 0.0
    rest = (scores - scores.mean(axis=0)) @ others.jacobian(theta)
    shared = rest.T @ own
    explained = shared @ np.linalg.solve(rest.T @ rest + others.precision(theta).toarray(), shared)
    return float(own.sum()), float(max(len(own) * own.var() - explained, 0))
