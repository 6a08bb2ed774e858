"""The marginal likelihood itself, by sums over nodes that follow each subject's posterior.

A Gaussian surrogate suits a subject seen in decline, but not one who is still flat and may decline
at any later age. Nested quadrature and importance sampling assume no shape. Both also give
weighted nodes, from which forecasts are made.
"""

from diseasecourse.inference.importance import ImportanceSampling, SurrogateDraws
from diseasecourse.inference.nested import NestedQuadrature
from diseasecourse.inference.rule import WeightedNodes

__all__ = ["ImportanceSampling", "NestedQuadrature", "SurrogateDraws", "WeightedNodes"]
