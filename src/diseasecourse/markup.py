"""HTML that holds a user's text."""


def without_maths(markup: str) -> str:
    """Return the HTML in a block where MathJax takes no pair of dollar signs for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
