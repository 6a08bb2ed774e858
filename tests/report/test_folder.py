from dataclasses import replace
from pathlib import Path

import pytest

from diseasecourse import DataError
from diseasecourse.book.folder import claimed
from diseasecourse.report.build import REPORT


def write(folder, text, names=("report.html", "tables/markers.csv", "fits/meff.npz"), kind=REPORT):
    with claimed(folder, kind) as held:
        draft = held.work / "new"
        for name in names:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)
        held.publish(draft)


def contents(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: path.read_text() for name, path in files.items() if name[0] != "."}


def test_a_new_report_replaces_the_old_and_keeps_the_users_files(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "tables/mine.csv").write_text("mine")
    write(tmp_path, "new", ["report.html"])
    assert contents(tmp_path) == {"report.html": "new", "tables/mine.csv": "mine"}
    assert (tmp_path / ".gitignore").read_text() == "*\n"


def test_a_table_that_an_earlier_release_wrote_does_not_outlive_its_report(tmp_path):
    earlier = replace(REPORT, files=("report.html", "tables/comparison.csv"))
    write(tmp_path, "old", earlier.files, earlier)
    write(tmp_path, "new", ["report.html"])
    assert contents(tmp_path) == {"report.html": "new"}


@pytest.mark.parametrize(("earlier", "message"), [(True, "been edited"), (False, "not written by")])
def test_a_file_that_the_user_wrote_or_edited_stops_the_run_at_once(tmp_path, earlier, message):
    if earlier:
        write(tmp_path, "old")
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(DataError, match=message), claimed(tmp_path, REPORT):
        pytest.fail("the work began")
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_file_that_cannot_be_replaced_leaves_the_old_report_whole(tmp_path, monkeypatch):
    write(tmp_path, "old")
    before, move = contents(tmp_path), Path.replace

    def locked(source, target):
        if source.parts[-3:] == ("new", "fits", "meff.npz"):
            raise PermissionError(13, "Permission denied")
        return move(source, target)

    with monkeypatch.context() as patch, pytest.raises(DataError, match="Permission denied"):
        patch.setattr(Path, "replace", locked)
        write(tmp_path, "new")
    assert contents(tmp_path) == before
    write(tmp_path, "newer")
    assert set(contents(tmp_path).values()) == {"newer"}


def test_in_a_shared_folder_git_ignores_only_the_report(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log")
    write(tmp_path, "old")
    write(tmp_path, "new")
    rules = (tmp_path / ".gitignore").read_text().splitlines()
    assert rules[0] == "*.log" and "*" not in rules and rules.count("/tables/factors.csv") == 1


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claimed(tmp_path, REPORT), pytest.raises(DataError, match="Another report"):
        write(tmp_path, "second")
