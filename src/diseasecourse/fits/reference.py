"""The covariates of the subject for whom a table or a curve is shown."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.errors import DataError, suggest
from diseasecourse.fits.encoding import Encoding
from diseasecourse.inference.panel import Array

#: Some covariates' values by name, with the others at their means; or all at their means or zero.
Covariates = Mapping[str, Any] | Literal["means", "zero"]


class Reference(NamedTuple):
    """Covariates on the engine's scale, and in words."""

    x: Array
    words: str

    @classmethod
    def of(cls, encoding: Encoding, covariates: Covariates) -> Self:
        """Return what a user asked for. A category's mean is its share of training subjects."""
        columns, given = encoding.covariates, covariates if isinstance(covariates, Mapping) else {}
        if not isinstance(covariates, Mapping) and covariates not in ("means", "zero"):
            raise DataError("covariates must be 'means', 'zero', or values as in {'sex': 'f'}.")
        names = list(dict.fromkeys(one.name for one in columns))
        for name in set(given) - set(names):
            raise DataError(f"The fit has no covariate {name!r}. {suggest(name, names)}")
        given = {name: _checked(encoding, name, value) for name, value in given.items()}
        values = [0 if covariates == "zero" else one.centre for one in columns]
        for index, one in enumerate(columns):
            if one.name in given:
                value = given[one.name]
                values[index] = value if one.category is None else value == one.category
        x = np.array([(v - one.centre) / one.scale for v, one in zip(values, columns, strict=True)])
        words = [f"{name} = {v if isinstance(v, str) else f'{v:g}'}" for name, v in given.items()]
        if len(given) < len(names):
            where = "zero" if covariates == "zero" else "their means"
            words.append(f"{'other ' * bool(given)}covariates at {where}")
        return cls(x, ", ".join(words))


def _checked(encoding: Encoding, name: str, value: Any) -> float | str:
    if (known := encoding.categories.get(name)) is not None:
        if (label := validation.categories(pd.Series([value]))[0]) not in known:
            raise DataError(f"{name!r} has no category {value!r}. {suggest(label, known)}")
        return str(label)
    scale = next(one for one in encoding.covariates if one.name == name)
    if not (
        isinstance(value, Real) and abs(float(value) - scale.centre) <= scale.reach * scale.scale
    ):
        raise DataError(
            f"{name!r} must be a number like those in training, whose mean was "
            f"{scale.centre:.3g}, not {value!r}."
        )
    return float(value)
