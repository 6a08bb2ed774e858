import errno
from pathlib import Path

import pytest

from diseasecourse import DataError
from diseasecourse.book.build import SITE
from diseasecourse.book.folder import claimed


def publish(out, *names):
    with claimed(out, SITE) as folder:
        for name in names:
            (folder.work / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder.work / "site" / name).write_text("built")
        folder.publish(folder.work / "site")


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


def test_a_rebuild_removes_its_old_pages_and_keeps_the_users_files(tmp_path):
    publish(tmp_path, "index.html", "old/page.html", "kept/page.html")
    for name in ("thesis.txt", "html/CNAME", "html/kept/notes.txt"):
        (tmp_path / name).write_text("mine")
    publish(tmp_path, "index.html")
    assert files(tmp_path / "html") == {"index.html", "CNAME", "kept", "kept/notes.txt"}
    assert (tmp_path / "thesis.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "search.html"])
def test_a_users_own_page_is_never_replaced(tmp_path, name):
    (tmp_path / "html").mkdir()
    (tmp_path / "html" / name).write_text("mine")
    with pytest.raises(DataError, match="not written by this command"):
        publish(tmp_path, "index.html", "search.html")
    assert files(tmp_path / "html") == {name}
    assert (tmp_path / "html" / name).read_text() == "mine"


def test_git_ignores_the_build_but_not_the_users_files(tiny):
    tiny.commit()
    (tiny.root / "shared").mkdir()
    (tiny.root / "shared/thesis.txt").write_text("mine")
    publish(tiny.root / "shared", "index.html")
    publish(tiny.root / "new", "index.html")
    assert tiny.git("status", "--porcelain", "-uall") == "?? shared/thesis.txt\n"


def test_an_existing_gitignore_is_kept(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    publish(tmp_path, "index.html")
    assert (tmp_path / ".gitignore").read_text() == "mine"


def test_two_builds_cannot_share_a_folder(tmp_path):
    with claimed(tmp_path, SITE), pytest.raises(DataError, match="Another build"):
        publish(tmp_path, "index.html")


def test_a_file_is_no_output_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(DataError, match="Cannot write"):
        publish(tmp_path / "file", "index.html")


def test_a_manifest_without_checksums_still_names_the_sites_own_files(tmp_path):
    publish(tmp_path, "index.html", "old.html")
    (tmp_path / SITE.manifest).write_text('["index.html", "old.html"]')
    publish(tmp_path, "index.html")
    assert files(tmp_path / "html") == {"index.html"}


def test_a_site_may_lie_on_another_disk(tmp_path, monkeypatch):
    def across_disks(source, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "replace", across_disks)
    publish(tmp_path, "index.html", "old.html")
    publish(tmp_path, "index.html")
    assert files(tmp_path / "html") == {"index.html"}


def test_a_users_folder_in_the_place_of_an_old_page_is_kept(tmp_path):
    publish(tmp_path, "index.html", "notes")
    (tmp_path / "html/notes").unlink()
    (tmp_path / "html/notes").mkdir()
    (tmp_path / "html/notes/thesis.txt").write_text("mine")
    with pytest.raises(DataError, match="not written by this command"):
        publish(tmp_path, "index.html")
    assert (tmp_path / "html/notes/thesis.txt").read_text() == "mine"
