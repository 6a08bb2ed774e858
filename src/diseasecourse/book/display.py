"""Numbers, sentences, tables and source code as they appear on a page."""

import ast
import html
import inspect
import logging
import numbers
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from diseasecourse.markup import without_maths

Formats = str | Mapping[str, str] | None


def written(value: object, spec: str | None = None) -> str:
    """Return a value as prose writes it: 1,945, −0.612, 43.2.

    Without a format specification such as ``".0%"``, a fraction keeps three significant figures.
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return "–"
    if not isinstance(value, numbers.Real):
        return str(value)
    if spec is None:
        whole = isinstance(value, numbers.Integral) or value == 0 or abs(float(value)) >= 99.95
        spec = ",.0f" if whole else "#.3g"
    return re.sub(r"^-(?=[0.%]*$)", "", format(value, spec)).replace("-", "−")


def literal(text: object) -> str:
    """Return one line of Markdown that shows the text as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def markdown_table(frame: pd.DataFrame, formats: Formats = None, see: Sequence[str] = ()) -> str:
    """Return a Markdown table with numbers rounded and set to the right."""
    header, cells, numeric = _cells(frame, formats)
    rule = ["--:" if right else ":--" for right in numeric]
    body = [list(map(literal, row)) for row in cells]
    for row, label in zip(body, see, strict=False):
        row[0] += f" See {{numref}}`{label}`."
    rows = [list(map(literal, header)), rule, *body]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def table(
    frame: pd.DataFrame,
    caption: str,
    name: str = "",
    formats: Formats = None,
    see: Sequence[str] = (),
) -> None:
    """Show a numbered table. Its cells are plain text, and its caption is Markdown.

    Args:
        frame: The table. Its index is shown unless it is unnamed row numbers.
        caption: How to read it.
        name: A label for ``{numref}``, such as ``"tab-errors"``.
        formats: A format specification for all fractions, or one for each named column.
        see: For each row, the label of a figure or table to which its first cell links.
    """
    caption = " ".join(caption.split())
    label = f":name: {name}\n" if name else ""
    header, cells, _ = _cells(frame, formats)
    plain = pd.DataFrame(cells, columns=header).to_html(index=False)
    body = markdown_table(frame, formats, see)
    bundle = {  # the book prefers the first, and JupyterLab the second
        "text/markdown": f":::{{table}} {caption}\n{label}\n{body}\n:::",
        "text/html": without_maths(f"<p>{html.escape(caption)}</p>{plain}"),
    }
    display(bundle, raw=True)


def source(definition: Any) -> None:
    """Show the source of a function or class as installed, without its docstring."""
    text = textwrap.dedent(inspect.getsource(definition))
    lines = text.splitlines()
    node: Any = ast.parse(text).body[0]
    if ast.get_docstring(node):
        del lines[node.body[0].lineno - 1 : node.body[0].end_lineno]
    code = "\n".join(lines)
    bundle = {"text/markdown": f"````python\n{code}\n````", "text/plain": code}
    display(bundle, raw=True)


def hide_library_logs() -> None:
    """Keep TensorFlow's logs off the page, unless they are errors."""
    for name in ("tensorflow", "absl"):  # a filter, because TensorFlow resets its level
        logging.getLogger(name).addFilter(lambda entry: entry.levelno >= logging.ERROR)


def _cells(frame: pd.DataFrame, formats: Formats) -> tuple[list[str], list[list[str]], list[bool]]:
    """Return the header, the rows as text, and which columns hold numbers."""
    index = frame.index
    numbered = index.names == [None] and pd.api.types.is_integer_dtype(index)
    levels = [] if numbered else [index.get_level_values(i) for i in range(index.nlevels)]
    header = [str(level.name or "") for level in levels]
    columns = [[written(v, "g" if isinstance(v, float) else "") for v in level] for level in levels]
    numeric = [False] * len(levels)
    for key, column in frame.items():
        label = ", ".join(filter(None, map(str, key))) if isinstance(key, tuple) else str(key)
        if isinstance(formats, Mapping):
            spec = formats.get(label)
        else:
            spec = None if pd.api.types.is_integer_dtype(column) else formats
        header.append(label)
        columns.append([written(value, spec) for value in column])
        numeric.append(pd.api.types.is_any_real_numeric_dtype(column.infer_objects()))
    return header, [list(row) for row in zip(*columns, strict=True)], numeric
