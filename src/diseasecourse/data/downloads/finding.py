"""Which file in a download holds which table."""

import filecmp
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from diseasecourse.data.downloads.layout import OVERRIDES_FILE, Layout, plain
from diseasecourse.data.downloads.ledger import Ledger
from diseasecourse.data.downloads.table import Table
from diseasecourse.errors import DataError

_NAME = re.compile(
    r"(?P<stem>.+?)"
    r"(?:[_ -](?P<version>\d\d_\d\d_\d\d(?:\d\d)?))?"
    r"(?:[_ -](?P<downloaded>\d{1,2}[a-z]{3}\d{4}|\d{4}-?\d\d-?\d\d))?"
    r"(?: ?\(\d+\))?",  # a browser's second copy
    re.IGNORECASE,
)


def _parse(path: Path) -> tuple[str, pd.Timestamp, pd.Timestamp]:
    """Return a file's plain stem, download date and version date. No date counts as oldest."""
    match = _NAME.fullmatch(path.stem)
    parts = match.groupdict("") if match else {"stem": "", "downloaded": "", "version": ""}
    downloaded, version = (
        pd.to_datetime(parts[key].replace("_", "/"), errors="coerce")
        for key in ("downloaded", "version")
    )
    oldest = pd.Timestamp.min
    return plain(parts["stem"]), max(oldest, downloaded), max(oldest, version)


class Download:
    """A study's files, in a folder or its subfolders, and the ledger of reading them."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.folder, self.layout, self.ledger = folder, layout, Ledger()
        self.paths: list[Path] = []
        for parent, subfolders, names in os.walk(folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
            self.paths += [Path(parent, name) for name in sorted(names) if name[0] not in ".~"]
        self._named = {path: _parse(path) for path in self.paths if path.suffix.lower() == ".csv"}

    def has(self, table: str) -> bool:
        """Return whether some file holds the table."""
        if table in self.layout.chosen_files:
            return self.layout.chosen_files[table] is not None
        return bool(self._matches(table))

    def read(self, table: str) -> Table:
        """Return a table, which must be there."""
        self.require([table])
        return Table(table, self._choose(table), self.layout, self.ledger)

    def read_optional(self, table: str, cost: str) -> Table | None:
        """Return a table, or else note what its absence costs."""
        if self.has(table):
            return self.read(table)
        self.ledger.note(table, "notice", f"table not found, so there is no {cost}")
        return None

    def require(self, tables: Sequence[str]) -> None:
        """Refuse a download that has none of these tables."""
        if any(self.has(table) for table in tables):
            return
        wanted = [f"{stem}.csv" for table in tables for stem in self.layout.tables[table]["files"]]
        names = [path.name for path in self.paths]
        found = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if names[20:] else "")
        packed = any(path.suffix.lower() in (".zip", ".gz") for path in self.paths)
        remedy = "Unpack the archive" if packed else "Download the table"
        raise DataError(
            f"No {self.layout.study} {' or '.join(tables)} table is in {self.folder} or its "
            f"subfolders. Looked for {', '.join(wanted)}, with or without a date in the name. "
            f"Found {found or 'no files'}. {remedy}, or name its file with "
            f"files={{{tables[0]!r}: ...}} or in {OVERRIDES_FILE}."
        )

    def _matches(self, table: str) -> list[Path]:
        """Return the table's files: best name first, then latest download."""
        stems = [plain(stem) for stem in self.layout.tables[table]["files"]]
        matches = [path for path, name in self._named.items() if name[0] in stems]
        matches.sort(key=lambda path: self._named[path][1:], reverse=True)
        return sorted(matches, key=lambda path: stems.index(self._named[path][0]))

    def _choose(self, table: str) -> Path:
        if table in self.layout.chosen_files:
            path = self.folder / Path(str(self.layout.chosen_files[table])).expanduser()
            if not path.is_file():
                raise DataError(f"The file named for {table}, {path}, does not exist.")
            return path
        best, *others = self._matches(table)
        for other in others:
            if self._named[other] == self._named[best] and not filecmp.cmp(best, other, False):
                raise DataError(
                    f"{best} and {other} both hold the {table} table, and they differ. Remove one, "
                    f"or choose with files={{{table!r}: ...}}."
                )
        if others:
            stem, downloaded, _ = self._named[best]
            name = next(s for s in self.layout.tables[table]["files"] if plain(s) == stem)
            when = f" of {downloaded:%d %b %Y}" if downloaded > pd.Timestamp.min else ""
            what = f"competing files left unread in favour of {name}{when}"
            self.ledger.note(table, "notice", what, len(others))
        return best


def existing(path: str | Path, study: str) -> Path:
    """Return the path of a download, refusing one that is not there."""
    resolved = Path(path).expanduser()
    if not str(path).strip() or not resolved.exists():
        raise DataError(f"There is no file or folder {str(path)!r}; give the {study} download.")
    return resolved.absolute()
