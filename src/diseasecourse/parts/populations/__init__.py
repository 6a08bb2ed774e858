"""Populations: how do subjects differ?"""

from diseasecourse.parts.populations.correlated import CorrelatedTraits
from diseasecourse.parts.populations.factors import Factors
from diseasecourse.parts.populations.independent import IndependentOnsets
from diseasecourse.parts.populations.population import Population, Traits, Variable

__all__ = ["CorrelatedTraits", "Factors", "IndependentOnsets", "Population", "Traits", "Variable"]
