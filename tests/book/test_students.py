import nbformat
import pytest
from nbformat import v4

from diseasecourse.book import notebooks
from diseasecourse.book.build import build
from diseasecourse.book.contents import Book
from diseasecourse.book.execute import contained_environment, execute
from diseasecourse.book.settings import Settings
from diseasecourse.book.students import student_copy
from diseasecourse.errors import BuildError

EXERCISE = "```{exercise}\n:label: ex-a\n\nAdd them.\n```\n\n"
START = "```{solution-start} ex-a\n:class: dropdown\n```\n\n"
END = "\n\n```{solution-end}\n```\n\n"


def test_solutions_outputs_and_notes_for_the_teacher_are_left_out():
    box = ":::{{admonition}} {}\n:class: {}\n\n{}\n:::\n\n".format
    opening = "(a)=\n# Title\n\n" + box("Why?", "tip", "Because.") + box("Psst", "teacher", "No.")
    figure = {"mystnb": {"figure": {"caption": "Look.\n"}}, "tags": ["hide-input"]}
    lesson = v4.new_notebook(
        cells=[
            v4.new_markdown_cell(opening + EXERCISE + START + "A hint."),
            v4.new_code_cell("secret = 2"),
            v4.new_markdown_cell("Two." + END + EXERCISE + START + "Three." + END + "{ref}`B <b>`"),
            v4.new_code_cell(
                "plot()", metadata=figure, outputs=[v4.new_output("stream", text="4")]
            ),
        ]
    )
    copy = student_copy(lesson)
    assert [" ".join(cell.source.split()) for cell in copy.cells] == [
        "# Title **Why?** Because. **Exercise 1.** Add them.",
        "# Your answer",
        "**Exercise 2.** Add them.",
        "# Your answer",
        "*B*",
        "plot()",
        "Look.",
    ]
    assert not list(notebooks.outputs(copy))
    nbformat.validate(copy)


@pytest.mark.parametrize(
    ("prose", "message"),
    [
        (START + "Open.", "solution-end"),
        ("{glue:text}`n`", "glue"),
        ("```{solution} a\n```", "sol"),
    ],
)
def test_what_would_leak_or_show_raw_is_refused(prose, message):
    with pytest.raises(BuildError, match=message):
        student_copy(v4.new_notebook(cells=[v4.new_markdown_cell(prose)]))


def test_the_page_offers_the_copy(tiny, tmp_path, page):
    link = "{download}`Copy <lesson_student.ipynb>`"
    teacher = f":::{{admonition}} For the teacher\n:class: teacher\n\n{link}\n:::\n\n"
    tiny.add_chapter("lesson", prose=teacher + EXERCISE + START + "The secret." + END)
    build(tiny.book, Settings(tmp_path))
    shown = page(tmp_path, "lesson")
    copy = tmp_path / "html/notebooks" / shown.select_one("article a.download")["href"]
    text = copy.read_text(encoding="utf-8")
    assert "The secret." in shown.text and "secret" not in text and "Add them." in text


def test_the_real_lesson_runs_without_its_solutions(tmp_path):
    (lesson,) = Book.find().chapters(["lesson"])
    copy = student_copy(notebooks.read(lesson.markdown))
    n_exercises = lesson.markdown.read_text(encoding="utf-8").count("{exercise}")
    assert notebooks.code(copy).count("# Your answer") == n_exercises > 0
    run = execute(copy, "lesson", {}, contained_environment(tmp_path))
    assert "Mean absolute error" in list(notebooks.outputs(run))[-1].text
