"""Sentences, tables and figures in the report's notebook. Whatever they are given stays text."""

import base64
import io
from collections.abc import Iterable
from html import escape

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from diseasecourse.book.display import hide_library_logs, written
from diseasecourse.markup import without_maths
from diseasecourse.plots import use_theme

MAX_ROWS = 60


def start() -> None:
    """Set the figures' theme, and keep TensorFlow's logs off the page."""
    use_theme()
    hide_library_logs()


def text(sentence: str) -> None:
    """Show a paragraph."""
    _html(f"<p>{escape(sentence)}</p>")


def bullets(heading: str, sentences: Iterable[str], *, warn: bool = False) -> None:
    """Show a box of sentences, unless there are none."""
    if items := "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences):
        style = "box warn" if warn else "box"
        _html(f'<div class="{style}"><strong>{escape(heading)}</strong><ul>{items}</ul></div>')


def table(frame: pd.DataFrame, caption: str) -> None:
    """Show a table without its index, with numbers rounded and set to the right."""
    if len(frame) > MAX_ROWS:
        caption += f" These are the first {MAX_ROWS} of {len(frame):,} rows; the CSV has them all."
    right = [pd.api.types.is_any_real_numeric_dtype(dtype) for dtype in frame.dtypes]

    def row(tag: str, cells: Iterable[object]) -> str:
        parts = (
            f"<{tag}{' class=number' * number}>{escape(written(cell))}</{tag}>"
            for cell, number in zip(cells, right, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row("td", cells) for cells in frame.head(MAX_ROWS).itertuples(index=False))
    _html(
        f'<p class="legend">{escape(caption)}</p><div class="scroll"><table>'
        f"<thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table></div>"
    )


def figure(drawn: Figure, caption: str) -> None:
    """Show a figure as a PNG above its caption."""
    image = io.BytesIO()
    drawn.savefig(image, format="png", dpi=150)
    plt.close(drawn)
    size = {"image/png": {"width": round(100 * drawn.get_figwidth())}}
    encoded = base64.b64encode(image.getvalue()).decode()
    display({"image/png": encoded, "text/plain": caption}, metadata=size, raw=True)
    _html(f'<p class="caption">{escape(caption)}</p>')


def _html(markup: str) -> None:
    display({"text/html": without_maths(markup)}, raw=True)
