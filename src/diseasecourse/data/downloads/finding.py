"""Which file in a download holds which table."""

import datetime
import filecmp
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from diseasecourse.data.downloads.layout import OVERRIDES_FILE, Layout, plain
from diseasecourse.data.downloads.ledger import Ledger
from diseasecourse.data.downloads.table import Table
from diseasecourse.data.tables.files import R_FILES
from diseasecourse.errors import DataError
from diseasecourse.paths import expanded

Date = str | datetime.date

_NAME = re.compile(
    r"(?P<stem>.+?)"
    r"(?:[_ -](?P<version>\d\d_\d\d_\d\d(?:\d\d)?))?"
    r"(?:[_ -](?P<downloaded>\d{1,2}[a-z]{3}\d{4}|\d{4}-?\d\d-?\d\d))?"
    r"(?: ?\(\d+\))?",  # a browser's second copy
    re.IGNORECASE,
)


class _Name(NamedTuple):
    """A file's name. Of two that hold one table, the greater is the better."""

    whole: bool  # whether it has no prefix that may mean a selection of the subjects
    preference: int
    downloaded: pd.Timestamp
    version: pd.Timestamp
    text: bool


def _parse(path: Path, stems: Sequence[str], everyone: str | None) -> _Name | None:
    """Return a file's name if it has one of the stems. No date counts as oldest."""
    match = _NAME.fullmatch(path.stem)
    if not match or path.suffix.lower() not in (".csv", *R_FILES):
        return None
    parts = re.split(r"[_ -]", match["stem"])
    for start in range(len(parts) if everyone else 1):
        if (stem := plain("".join(parts[start:]))) in stems:
            dates = [(match[key] or "").replace("_", "/") for key in ("downloaded", "version")]
            late, later = (max(pd.Timestamp.min, pd.to_datetime(d, "coerce")) for d in dates)
            whole = plain("".join(parts[:start])) in ("", plain(everyone))
            return _Name(whole, -stems.index(stem), late, later, path.suffix.lower() == ".csv")
    return None


class Download:
    """A study's files, in a folder or its subfolders, and the ledger of reading them.

    ``overrides`` are those of :meth:`Layout.override`, and prevail over the folder's own.
    """

    def __init__(self, study: str, path: str | Path, cutoff: Date | None, **overrides: Any) -> None:
        self.folder, self.cutoff = _existing(path, study), _last_day(cutoff)
        self.layout, self.ledger = Layout.of(study), Ledger()
        self.layout.override_from(self.folder if self.folder.is_dir() else self.folder.parent)
        self.layout.override(**overrides)
        self.paths: list[Path] = []
        for parent, subfolders, names in os.walk(self.folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
            self.paths += [Path(parent, name) for name in sorted(names) if name[0] not in ".~"]
        self._named = {table: self._matches(table) for table in self.layout.tables}
        self.tables: list[Table] = []  # those read so far

    def has(self, table: str) -> bool:
        """Return whether some file holds the table."""
        if table in self.layout.chosen_files:
            return self.layout.chosen_files[table] is not None
        return bool(self._named[table])

    def read(self, table: str) -> Table:
        """Return a table, which must be there."""
        self.require([table])
        self.tables.append(Table(table, self._choose(table), self.layout, self.ledger))
        return self.tables[-1]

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

    def _matches(self, table: str) -> dict[Path, _Name]:
        stems = [plain(stem) for stem in self.layout.tables[table]["files"]]
        everyone = self.layout.rules.get("everyone")
        return {path: name for path in self.paths if (name := _parse(path, stems, everyone))}

    def _choose(self, table: str) -> Path:
        if table in self.layout.chosen_files:
            path = self.folder / expanded(str(self.layout.chosen_files[table]))
            if not path.is_file():
                raise DataError(f"The file named for {table}, {path}, does not exist.")
            return path
        names = self._named[table]
        best, *others = sorted(names, key=names.__getitem__, reverse=True)
        if not names[best].whole:
            self.ledger.note(table, "notice", "read from a file whose name has a prefix")
        for other in others:
            if names[other] == names[best] and not filecmp.cmp(best, other, False):
                raise DataError(
                    f"{best} and {other} both hold the {table} table, and they differ. Remove one, "
                    f"or choose with files={{{table!r}: ...}}."
                )
        if others:
            _, preference, downloaded, *_ = names[best]
            name = self.layout.tables[table]["files"][-preference]
            when = f" of {downloaded:%d %b %Y}" if downloaded > pd.Timestamp.min else ""
            what = f"competing files left unread in favour of {name}{when}"
            self.ledger.note(table, "notice", what, len(others))
        return best


def _existing(path: str | Path, study: str) -> Path:
    """Return the path of a download, refusing one that is not there."""
    resolved = expanded(path)
    if not str(path).strip() or not resolved.exists():
        raise DataError(f"There is no file or folder {str(path)!r}; give the {study} download.")
    return resolved.absolute()


def _last_day(cutoff: Date | None) -> pd.Timestamp | None:
    if cutoff is None:
        return None
    try:
        day = cutoff if isinstance(cutoff, datetime.date) else datetime.date.fromisoformat(cutoff)
        return pd.Timestamp(day.year, day.month, day.day)
    except (TypeError, ValueError):
        raise DataError(f"cutoff must be a date such as '2017-04-30', not {cutoff!r}.") from None
