"""What all parts have in common: each declares its parameters, once."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass
from inspect import signature
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from tensorflow_probability import bijectors as tfb
from tensorflow_probability import distributions as tfd

from diseasecourse.errors import DataError, suggest
from diseasecourse.inference.panel import Array

#: The globals by name, on their own scale, with a leading axis: a copy for each subject in the
#: likelihood, and a draw in a summary.
Values = SimpleNamespace

Unit = Literal[
    "number", "age", "years", "per year", "log rate",
    "value", "change", "spread", "change a year", "spread a year", "acceleration", "per unit",
]  # fmt: skip
_OF_A_MARKER = get_args(Unit)[5:]

#: What a covariate can act on.
Role = Literal["onset", "pace", "level", "resilience", "subtype", "hazard"]

MARKER, COVARIATE = ("marker",), ("covariate",)


class Origin(NamedTuple):
    """Where the age of zero, and the covariates of reference, lie on the standardised scale."""

    age: float
    covariates: Array


#: What a summary shows in a parameter's place, on the standardised scale.
Shown = Callable[[Values, Origin], Array]


class Product(NamedTuple):
    """Says that the data fix a parameter times a positive one better than they fix either."""

    times: str  # the other parameter, which has the one axis "marker" and the bijector Exp
    sd: float = np.inf  # of a second, zero-mean normal prior, on the product
    weight: float = 1.0  # how far the data, and not the prior, fix each product: from 0 to 1


@dataclass(frozen=True, eq=False)
class Parameter:
    """A global parameter. Its shape, its rows in a summary and its saved form follow from this.

    Args:
        name: The argument by which the part receives it.
        axes: ``["marker"]`` for a value a marker, or ``[]`` for one value in all. Markers are in
            order of name, which matters if ``prior`` or ``start`` differs between them.
        prior: A TFP distribution of single numbers, such as ``tfd.LogNormal(0.0, 1.0)``. Without
            one, the parameter is a constant that stays at ``start``.
        bijector: Maps the real line to the parameter's range. The estimate is the posterior mode on
            that line. By default it is the prior's own.
        unit: How a summary takes it from the standardised scale to the user's: ``"number"``
            (unchanged), ``"age"``, ``"years"`` or ``"per year"``; or, for a marker, ``"value"``,
            ``"change"`` (signed), ``"spread"``, ``"change a year"`` or ``"per unit"``. ``None``
            leaves it out of the summary.
        start: Where a fit starts. By default, at the prior's mode.
        free: False to keep it at ``start``.
    """

    name: str
    axes: Sequence[str] = ()
    prior: Any = None  # this and start may be functions of a Sketch of the training data
    bijector: Any = None
    _: KW_ONLY
    unit: Unit | None = "number"
    start: Any = None
    free: Any = True
    where: Any = True  # False for entries that mean nothing, and so are neither fitted nor shown
    label: str | None = None  # its name in a summary, if that differs
    shown: Shown | None = None
    product: Product | None = None
    redundant: Any = False  # True for entries that only the prior tells from other parameters
    role: Role | None = None  # of a covariate's effect, which a user may keep to some covariates
    # If what is shown depends on covariates: where they are, unless the user says.
    reference: Literal["means", "zero"] | None = None

    def __post_init__(self) -> None:
        axes = (self.axes,) if isinstance(self.axes, str) else tuple(self.axes)
        object.__setattr__(self, "axes", axes)
        is_law = isinstance(self.prior, tfd.Distribution)
        if not (is_law or callable(self.prior) or (self.prior is None and self.start is not None)):
            raise self.refusal("give it a TFP distribution as its prior, or else a start")
        if self.unit is not None and self.unit not in get_args(Unit):
            raise self.refusal(f"its unit is unknown. {suggest(self.unit, get_args(Unit))[:-1]}")
        if self.unit in _OF_A_MARKER and axes[:1] != MARKER:
            raise self.refusal(f"the unit {self.unit!r} is a marker's, so it needs axes=['marker']")
        if self.bijector is None:
            own = self.prior.experimental_default_event_space_bijector() if is_law else None
            object.__setattr__(self, "bijector", own or tfb.Identity())

    def refusal(self, reason: str) -> DataError:
        """Return an error that names the parameter."""
        return DataError(f"Parameter {self.name!r}: {reason}.")


def effect(
    name: str, axes: Sequence[str], sd: float, used: Any = True, start: Any = 0.0, **more: Any
) -> Parameter:
    """Return a parameter with a zero-mean normal prior, which stays at zero unless it is used."""
    start = np.multiply(used, start)
    return Parameter(name, axes, tfd.Normal(0.0, sd), start=start, free=used, **more)


def intercept(name: str, reference: Literal["means", "zero"] = "zero") -> dict[str, Any]:
    """Return the arguments that show a parameter with its covariates' effects added."""

    def shown(p: Values, origin: Origin) -> Array:
        return np.asarray(getattr(p, name) + getattr(p, f"{name}_effect") @ origin.covariates)

    return {"shown": shown, "reference": reference}


def size_of(name: str) -> Shown:
    """Return what shows a standard deviation that was fitted with either sign."""
    return lambda p, origin: np.abs(getattr(p, name))


class Part:
    """One piece of a model. Its settings are its attributes, and the arguments of its class."""

    def parameters(self) -> Sequence[Parameter]:
        """Return the global parameters that this part adds to a model. By default, none."""
        return []

    def axes(self) -> Mapping[str, Sequence[Any]]:
        """Return the labels along each axis that its parameters use, but marker and covariate."""
        return {}

    @property
    def built_in(self) -> bool:
        """Whether this package defines it."""
        return type(self).__module__.startswith("diseasecourse.parts.")

    @property
    def is_plain(self) -> bool:
        """Whether :meth:`described` holds all its attributes."""
        return len(self.described()["settings"]) == len(vars(self))

    def described(self) -> dict[str, Any]:
        """Return its class's name, and those of the class's arguments that JSON can hold."""
        settings = {}
        for name in vars(self).keys() & signature(type(self)).parameters:
            with suppress(TypeError):
                settings[name] = json.loads(json.dumps(vars(self)[name], default=_plain))
        return {"name": type(self).__name__, "built_in": self.built_in, "settings": settings}

    def identity(self) -> tuple[type, str]:
        """Return what is equal between parts that compute alike, and so share compiled code."""
        ignored: list[str] = []
        if is_dataclass(self):
            ignored = [field.name for field in fields(self) if not field.compare]
        return type(self), repr([item for item in vars(self).items() if item[0] not in ignored])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(vars(other)) == repr(vars(self))

    def __hash__(self) -> int:
        return hash(self.identity())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError
    return value.tolist()
