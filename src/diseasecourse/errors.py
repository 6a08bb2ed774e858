"""What the package raises and warns, and the checks on ordinary arguments."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from os import PathLike

import numpy as np


class DataError(ValueError):
    """Input that cannot be used. The message names the culprit and the remedy."""


class AbsentColumns(DataError):
    """A table lacks the wanted columns in ``names``. Those in ``spare`` were not asked for."""

    def __init__(self, message: str, names: Sequence[str] = (), spare: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names, self.spare = names, [name for name in spare if name]


class BuildError(RuntimeError):
    """A notebook or the renderer failed. The message says where."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before it met its convergence rule."""


@contextmanager
def about(path: str | PathLike[str]) -> Iterator[None]:
    """Put a file's name before any refusal, and refuse a file that cannot be read."""
    try:
        yield
    except DataError as error:
        error.args = (f"{path}: {error}",)
        raise
    except OSError as error:
        raise DataError(f"{path}: It cannot be read ({error.strerror or error}).") from None


@contextmanager
def errors_reported() -> Iterator[None]:
    """Print bad input as one line and exit 2. Print a failed build's reasons and exit 1."""
    import typer  # only the commands need it

    try:
        yield
    except DataError as error:
        typer.echo(f"Error: {' '.join(str(error).splitlines())}", err=True)
        raise typer.Exit(2) from None
    except BuildError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def check_count(name: str, value: object, least: int, most: int | None = None) -> None:
    """Refuse an argument that is not a whole number from ``least`` to ``most``, or from it up."""
    if not (
        isinstance(value, int | np.integer) and least <= value <= (value if most is None else most)
    ):
        span = "up" if most is None else f"to {most:,}"
        raise DataError(f"{name} must be a whole number from {least} {span}, not {value!r}.")


def check_share(name: str, value: float) -> None:
    """Refuse an argument that is not a number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < value < 1:
        raise DataError(f"{name} must lie between 0 and 1, not {value!r}.")


def nearest(name: object, choices: Iterable[str]) -> str | None:
    """Return the choice that a name may be a misspelling of, in any letter case."""
    known = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(str(name).casefold(), known, n=1)
    return known[matches[0]] if matches else None


def suggest(name: object, choices: Iterable[object]) -> str:
    """Return a sentence offering the choice nearest to a misspelt name, or else listing some."""
    known = list(dict.fromkeys(map(str, choices)))
    if (match := nearest(name, known)) is not None:
        return f"Did you mean {match!r}?"
    if not known:
        return "There are none."
    shown = ", ".join(repr(choice) for choice in known[:12])
    return f"Found: {shown}{', …' if len(known) > 12 else ''}."
