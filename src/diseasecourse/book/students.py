"""A lesson as its students get it: no solutions, no outputs, and Markdown that JupyterLab shows."""

import itertools
import re

from nbformat import NotebookNode, v4

from diseasecourse.book import notebooks
from diseasecourse.errors import BuildError

_SOLUTION = re.compile(r"(?ms)^```\{solution-(start|end)\}.*?^```$")
_EXERCISE = re.compile(r"(?ms)^```\{exercise\}\n(?::[^\n]*\n)*\n(.*?)^```$")
_BOX = re.compile(r"(?ms)^:::\{admonition\} ([^\n]*)\n:class: (\w+)\n\n(.*?)^:::$")
_LABEL = re.compile(r"(?m)^\([\w-]+\)=\n")
_LINK = re.compile(r"\{ref\}`([^`<]+?)\s*<[^`]*>`")
_OTHER_MYST = re.compile(r"\{[\w:-]+\}`|(```|:::)\{[\w-]+\}")


def student_copy(lesson: NotebookNode) -> NotebookNode:
    """Return the lesson with an empty cell for each solution, and without boxes of class teacher.

    Raises:
        BuildError: If a solution is left open, or the prose has MyST that has no plain form here.
    """
    cells, in_solution, numbers = [], False, itertools.count(1)

    def add_prose(text: str) -> None:
        text = _EXERCISE.sub(lambda found: f"**Exercise {next(numbers)}.** {found[1]}", text)
        text = _BOX.sub(
            lambda box: "" if box[2] == "teacher" else f"**{box[1]}**\n\n{box[3]}", text
        )
        text = _LINK.sub(r"*\1*", _LABEL.sub("", text)).strip()
        if other := _OTHER_MYST.search(text):
            raise BuildError(f"A student's copy cannot show {other[0]!r}; write it as plain text.")
        if text:
            cells.append(v4.new_markdown_cell(text))

    for cell in lesson.cells:
        if cell.cell_type == "markdown":
            first, *rest = _SOLUTION.split(cell.source)
            for edge, text in [(None, first), *zip(rest[::2], rest[1::2], strict=True)]:
                if edge == "start":
                    cells.append(v4.new_code_cell("# Your answer"))
                in_solution = edge == "start" if edge else in_solution
                if not in_solution:
                    add_prose(text)
        elif not in_solution:
            tags = ["parameters"] if notebooks.sets_parameters(cell) else []
            cells.append(v4.new_code_cell(cell.source, metadata={"tags": tags}))
            add_prose(cell.metadata.get("mystnb", {}).get("figure", {}).get("caption", ""))
    if in_solution:
        raise BuildError("A solution in the lesson has no {solution-end}.")
    return notebooks.tidied(v4.new_notebook(cells=cells))
