"""Errors of the default method that the sandwich covariance does not count."""

import numpy as np

from diseasecourse.inference.panel import Array
from diseasecourse.parts.layout import Layout
from diseasecourse.parts.part import COVARIATE
from diseasecourse.parts.populations.population import Bias


def widened(
    covariance: Array, theta: Array, layout: Layout, bias: Bias, n_subjects: int, each: float
) -> Array:
    """Return the covariance as a mean squared error, for a model with ``each`` parameters a marker.

    A small cohort's fit understates how much subjects differ, and a large cohort's shows the bias
    of its surrogate. That bias shrinks all covariates' effects by a share, and so invents none.
    """
    effects = {one.name: True for one in layout.parameters if set(COVARIATE) <= set(one.axes)}
    is_effect = layout.flatten(effects | {"slowing": True, "hazard_treatment": True}, False)
    factor = 1 + each / n_subjects + ~is_effect * n_subjects / bias.matters_from
    shrinkage = bias.of_effects * theta * is_effect
    return np.asarray(
        covariance * np.sqrt(np.outer(factor, factor)) + np.outer(shrinkage, shrinkage)
    )
