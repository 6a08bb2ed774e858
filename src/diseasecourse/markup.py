"""Putting a user's text into sentences and into HTML."""

from collections.abc import Iterable


def without_maths(markup: str) -> str:
    """Return the HTML in a block where MathJax takes no pair of dollar signs for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def listing(items: Iterable[object], none: str = "none") -> str:
    """Return "a, b and c", or ``none`` if there are no items."""
    *first, last = [str(item) for item in items] or [none]
    return f"{', '.join(first)} and {last}" if first else last
