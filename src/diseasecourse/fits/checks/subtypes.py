"""Are the subtypes distinct, or only slices of a continuum?

A mixture fits better whenever subjects vary in a way that the model lacks, even if they do so by
degree. So each pair of subtypes is compared with a rival in which subjects lie anywhere along the
line through the two, in one hump. Real subtypes leave the middle of that line empty.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import optimize, special

from diseasecourse.fits.checks.record import Check
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.composition import Composition

_PLACES = np.linspace(-1, 2, 10)  # along the line, on which the two subtypes are at 0 and 1
_WIDTHS = (0.05, 0.28, 0.4)  # of a subtype's own bell; the widest are 3.5 standard deviations apart
_SUBJECTS = 1000  # a sample is enough
_FEWEST = 5  # subjects in a subtype


def subtype_checks(
    model: Composition, estimator: Estimator, theta: Array, panel: Panel
) -> Iterator[Check]:
    """Yield a check for each pair of subtypes."""
    if model.subtypes is None:
        return
    panel, n = panel.sample(_SUBJECTS), model.n_classes
    theta = model.canonical(theta)  # so that subtypes have the numbers that users see
    likelihood = model.at(theta, panel.batch())
    log_chances = model.subtypes.log_chances(likelihood.p, likelihood.x).numpy().astype(float)

    def given(indicators: Array) -> Array:
        found = estimator.unsummed(model.supposing(panel, indicators)).evaluate(theta, None, 1e-2)
        values = found.values.reshape(-1, len(indicators)) - log_chances @ indicators.T
        return np.asarray(np.nan_to_num(values, nan=-1e9))

    joint = given(np.eye(n)) + log_chances
    members = special.softmax(joint, axis=1).sum(axis=0)
    for a, b in combinations(range(n), 2):
        pair = f"Subtypes {a + 1} and {b + 1}"
        if members[[a, b]].min() < _FEWEST:
            yield Check("subtypes", None, False, f"{pair} are not distinct: one is nearly empty.")
            continue
        along = given(np.outer(1 - _PLACES, np.eye(n)[a]) + np.outer(_PLACES, np.eye(n)[b]))
        others = special.logsumexp(np.where(np.isin(range(n), [a, b]), -1e30, joint), axis=1)
        line = _Line(along, others, log_chances[:, [a, b]])
        price = (model.worsening.sum() + 2) * np.log(panel.n_subjects) / 2  # as BIC has it
        distinct = line.two_groups() > max(line.continuum(), line.one_group() + price)
        verdict = "are distinct: they fit the data better than one group does, or a continuum"
        if not distinct:
            verdict = "are not distinct: one group, or subjects who differ by degree, fit as well"
        yield Check("subtypes", None, bool(distinct), f"{pair} {verdict}.")


class _Line:
    """The highest log likelihood of each way to spread a pair's subjects along their line.

    Args:
        along: Each ``[subject, place]`` log likelihood.
        others: Each subject's joint log likelihood with any other subtype.
        log_chances: The ``[subject, 2]`` log chances of the pair.
    """

    def __init__(self, along: Array, others: Array, log_chances: Array) -> None:
        self._along, self._others = along, others
        self._either = special.logsumexp(log_chances, axis=1)
        self._second = special.softmax(log_chances, axis=1)[:, 1:]

    def one_group(self) -> float:
        """Return it with everyone at one place."""
        return max(self._total(np.eye(len(_PLACES))[place]) for place in range(len(_PLACES)))

    def two_groups(self) -> float:
        """Return it with a narrow bell at each subtype, since the model may lack some variation."""
        return max(
            self._total((1 - self._second) * _hump(0, width, 2) + self._second * _hump(1, width, 2))
            for width in _WIDTHS
        )

    def continuum(self) -> float:
        """Return it with one hump, pointed or flat on top, which covariates may move."""
        leaning = self._second - self._second.mean()

        def loss(shape: Array) -> float:
            centre, pull, log_width, power = shape
            return -self._total(_hump(centre + pull * leaning, np.exp(log_width), power))

        bounds = [(-1, 2), (-3, 3), (np.log(0.1), np.log(3)), (2, 8)]
        return float(
            -optimize.minimize(loss, [self._second.mean(), 0.5, -0.3, 3], bounds=bounds).fun
        )

    def _total(self, shares: Array) -> float:
        within = special.logsumexp(self._along + np.log(shares + 1e-300), axis=1)
        return float(np.logaddexp(self._either + within, self._others).sum())


def _hump(centre: Array | float, width: float, power: float) -> Array:
    """Return each place's share of a generalised normal distribution."""
    return np.asarray(special.softmax(-(np.abs((_PLACES - centre) / width) ** power), axis=-1))
