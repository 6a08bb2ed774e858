"""An output folder, in which a build or a report replaces its own files, all or none."""

import errno
import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from diseasecourse.errors import DataError


@dataclass(frozen=True)
class Output:
    """What one command writes.

    Attributes:
        name: What messages call a run of it.
        manifest: The list of its files. The hidden folder around it holds the lock and the work.
        files: The names known beforehand, so that a file in the way stops a run at once.
        site: The subfolder of a generated site. Every file of a site is replaced, edited or not.
            Without one, the output is ``files`` alone, and an edited one is refused.
    """

    name: str
    manifest: str
    files: tuple[str, ...]
    site: str = ""


@dataclass(frozen=True)
class OutputFolder:
    """A folder that :func:`claimed` holds for one run."""

    path: Path
    output: Output

    @property
    def published(self) -> Path:
        """Where the finished files go."""
        return self.path / self.output.site

    @property
    def work(self) -> Path:
        """A folder for drafts and scratch files. It outlasts a failure, for its logs' sake."""
        return self._manifest.with_name("work")

    @property
    def _manifest(self) -> Path:
        return self.path / self.output.manifest

    def publish(self, draft: Path) -> None:
        """Replace the last run's files by those in ``draft``. A failure puts them all back."""
        with _writing(self.path):
            found = (p.relative_to(draft).as_posix() for p in draft.rglob("*") if p.is_file())
            new = sorted(name for name in found if self.output.site or name in self.output.files)
            old, aside = self._own_files(new), self.work / "replaced"
            manifest = self.work / self._manifest.name
            manifest.write_text(json.dumps({n: _checksum(draft / n) for n in new}), "utf-8")
            # In this order the manifest lists every file in place, even if the process is killed.
            moves = [(self.published / name, aside / name) for name in old]
            if self._manifest.exists():
                moves.append((self._manifest, aside / self.output.manifest))
            moves.append((manifest, self._manifest))
            _move_all(moves + [(draft / name, self.published / name) for name in new])
            shutil.rmtree(aside, ignore_errors=True)
            for parent in sorted({p for n in old for p in Path(n).parents[:-1]}, reverse=True):
                folder = self.published / parent
                if not folder.is_symlink() and not any(folder.iterdir()):
                    folder.rmdir()

    def _own_files(self, new: Iterable[str] = ()) -> list[str]:
        """Return the last run's files, refusing any of the user's that this run would replace."""
        written = json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}
        names = {*self.output.files, *new, *written}
        present = [name for name in sorted(names) if (self.published / name).exists()]
        for name in present:
            file = self.published / name
            ours = name in written and file.is_file()
            if not ours or not (self.output.site or written[name] == _checksum(file)):
                fault = "has been edited" if ours else "was not written by this command"
                raise DataError(
                    f"{file} {fault}, and a new {self.output.name} would replace it. Rename it, "
                    "or choose another --out."
                )
        return present

    def _hide_from_git(self) -> None:
        """Ignore a whole folder of our own; in one that holds other things, only the output."""
        shared = self.path.exists() and any(self.path.iterdir())
        self._manifest.parent.mkdir(parents=True, exist_ok=True)
        self._manifest.with_name(".gitignore").write_text("*\n", encoding="utf-8")
        path, site = self.path / ".gitignore", self.output.site
        if site and path.exists():  # a private site carries a .gitignore of its own
            return
        names = (".gitignore", f"{site}/") if site else self.output.files
        rules = [f"/{name}" for name in names] if shared else ["*"]
        present = path.read_bytes().splitlines() if path.exists() else []
        absent = [rule for rule in rules if rule.encode() not in present]
        if absent and b"*" not in present:
            with path.open("a", encoding="utf-8") as file:
                file.write("\n" * bool(present) + "\n".join(absent) + "\n")


@contextmanager
def claimed(path: Path, output: Output) -> Iterator[OutputFolder]:
    """Hold an output folder for one run, with an empty working folder, hidden from git.

    Raises:
        DataError: If the folder is unwritable or busy, or a file in the way is the user's.
    """
    folder = OutputFolder(path.resolve(), output)
    with _writing(path):
        folder._own_files()
        folder._hide_from_git()
        try:
            lock = FileLock(folder.work.with_name("lock")).acquire(blocking=False)
        except Timeout:
            raise DataError(
                f"Another {output.name} is writing to {path}. Wait for it, or choose another --out."
            ) from None
    with lock:
        with _writing(path):
            if folder.work.exists():
                shutil.rmtree(folder.work)
            folder.work.mkdir()
        yield folder


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot write to {folder}: {error.strerror}. Close any of its files that another "
            "program has open, or choose another --out."
        ) from None


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            _move(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            _move(target, source)
        raise


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a site may be a link to another disk
            raise
        shutil.move(source, target)
