"""Sentences, tables and figures in the report's notebook. Whatever they are given stays text."""

import base64
import io
from collections.abc import Iterable
from html import escape

import matplotlib.pyplot as plt
from IPython.display import display

from diseasecourse.book.display import hide_library_logs
from diseasecourse.markup import without_maths
from diseasecourse.plots import use_theme
from diseasecourse.report.answers import Answer
from diseasecourse.report.figures import Panels
from diseasecourse.report.table import Table

DPI = 200


def start() -> None:
    """Set the figures' theme, and keep TensorFlow's logs off the page."""
    use_theme()
    hide_library_logs()


def text(*paragraphs: str) -> None:
    """Show the paragraphs that are not empty."""
    _html("".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs if paragraph))


def cautions(sentences: Iterable[str]) -> None:
    """Show a box of sentences, unless there are none."""
    if items := "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences):
        _html(f'<div class="box"><strong>Cautions</strong><ul>{items}</ul></div>')


def tables(shown: Iterable[Table]) -> None:
    """Show the tables that have rows."""
    _html("".join(table.html() for table in shown))


def answer(found: Answer) -> None:
    """Show a question, its answer and its table."""
    _html(f"<h3>{escape(found.question)}</h3>")
    text(*found.paragraphs)
    tables([found.table] if found.table else [])


def figure(drawn: Panels) -> None:
    """Show panels side by side, as far as there is room, above their caption."""
    images = []
    for panel, described in drawn.panels:
        image = io.BytesIO()
        panel.savefig(image, format="png", dpi=DPI)
        plt.close(panel)
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        width = round(110 * panel.get_figwidth())
        images.append(f'<img alt="{escape(described)}" width="{width}" src="{source}">')
    _html(
        f'<figure><div class="panels">{"".join(images)}</div>'
        f"<figcaption>{escape(drawn.caption)}</figcaption></figure>"
    )


def _html(markup: str) -> None:
    if markup:
        display({"text/html": without_maths(markup)}, raw=True)
