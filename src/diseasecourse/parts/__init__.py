"""The parts from which every model is built.

::

    covariates → population → clock → curve → level → family → measurements
                                                 └──→ events

Parts work on a standardised scale. Ages, covariates and continuous markers are in training
standard deviations from their means, and a marker is turned so that higher is worse.
"""

from diseasecourse.parts.curves import Curve, Logistic
from diseasecourse.parts.families import Course, Family, Gaussian, Skewed
from diseasecourse.parts.part import Parameter

__all__ = ["Course", "Curve", "Family", "Gaussian", "Logistic", "Parameter", "Skewed"]
