import io

import pytest

from diseasecourse.progress import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("kind", "shown"), [(io.StringIO, False), (Terminal, True), (Notebook, True)]
)
def test_a_bar_is_shown_to_a_person_and_kept_out_of_a_log(kind, shown, monkeypatch):
    stream = kind()
    monkeypatch.setattr("sys.stderr", stream)
    assert list(progress_bar("Folds", range(3), disable=False)) == [0, 1, 2]
    assert ("Folds" in stream.getvalue()) == shown
