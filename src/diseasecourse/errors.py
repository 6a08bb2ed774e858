"""What the package raises and warns."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike


class DataError(ValueError):
    """Input that cannot be used. The message names the culprit and the remedy."""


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
