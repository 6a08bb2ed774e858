"""A page as one HTML file that needs no other, and runs no script."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def document(title: str, parts: Iterable[str]) -> str:
    """Return a page of these parts, which are HTML."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title)}</title>",
        f"<style>\n{style}</style>",
    ]
    lines = ["<!doctype html>", '<html lang="en-GB">', "<head>", *head, "</head>", "<body><main>"]
    return "\n".join([*lines, *parts, "</main></body>", "</html>\n"])


def render(notebook: Any, title: str) -> str:
    """Return an executed notebook's prose and outputs, without its code."""
    markdown, parts = MarkdownIt("commonmark", {"html": False}), []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            tokens = markdown.parse(cell.source)
            for token, words in pairwise(tokens):
                if token.type == "heading_open":  # as JupyterLab names them, so links work in both
                    token.attrSet("id", words.content.replace(" ", "-"))
            parts.append(markdown.renderer.render(tokens, markdown.options, {}))
        parts += map(_output, cell.get("outputs", ()))
    return document(title, parts)


def _output(output: Any) -> str:
    data = output.get("data", {})
    if "text/html" in data:  # from show.py, which escapes it
        return str(data["text/html"])
    message = escape(output.get("text") or data.get("text/plain", ""))
    return f"<details><summary>A message from a library</summary><pre>{message}</pre></details>"
