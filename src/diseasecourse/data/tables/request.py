"""What is wanted of a file, and where among its rows and columns that lies."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from diseasecourse.data.tables.column import Column, as_text, is_blank, loose, tidy
from diseasecourse.data.tables.shapes import numberings
from diseasecourse.errors import AbsentColumns, DataError, suggest

HEAD_ROWS = 100  # searched for the header
ENCODING = "utf-8-sig"
_LETTER = re.compile(r"[^\W\d_]")


class Found(NamedTuple):
    """A file's wanted columns, the names of all, and the decimal mark that its format implies."""

    columns: list[Column]
    header: Sequence[str]
    decimal: str | None = "."


class Header(NamedTuple):
    """A row that may be the header. The likelier of two compares as the greater."""

    found: int  # wanted columns that it names
    aligned: bool  # whether the next row is about as long
    words: int
    height: int  # minus its position, so that the first of equals wins


@dataclass(frozen=True)
class Request:
    """The columns to read, and how."""

    names: Sequence[str] = ()  # all of them, if none is named
    subject: str | None = None
    optional: Sequence[str] = ()
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # best first
    timing: Sequence[str] | None = ()  # if one is numbered, or this is None, any column may be
    sheet: str | int | None = None
    encoding: str = ENCODING
    key: Callable[[str], str] = loose  # what two spellings of a name have in common
    errors: str = "strict"  # as in open()

    def find_header(self, head: Sequence[Sequence[Any]]) -> Header | None:
        """Return the likeliest header among a file's first rows, or None if they are all empty."""
        filled = [(i, row) for i, row in enumerate(head) if not is_blank(row)]
        candidates = []
        for (position, row), (_, below) in zip(filled, filled[1:] + filled[-1:], strict=True):
            words = [cell for cell in row if isinstance(cell, str) and _LETTER.search(cell)]
            found = sum(map(bool, self._matches(row, self.names).values())) if self.names else 0
            aligned = len(row) > 1 and abs(len(row) - len(below)) <= 1
            candidates.append(Header(found, aligned, len(set(words)), -position))
            if found and found == len(self.names) and len(row) > 1:
                break
        return max(candidates, default=None)

    def choose(self, tables: Sequence[str], head: Callable[[str], Any]) -> tuple[str, int]:
        """Return which of a file's tables to read, given their first rows, and its header's row."""
        if self.sheet is not None:
            named = [name for name in tables if loose(name) == loose(str(self.sheet))]
            if not named:
                wanted = str(self.sheet)
                raise DataError(f"There is no sheet named {wanted!r}. {suggest(wanted, tables)}")
            tables = [str(self.sheet)] if str(self.sheet) in named else named[:1]
        headers = {name: header for name in tables if (header := self.find_header(head(name)))}
        if not headers:
            raise DataError("It is empty." if self.sheet is None else f"{tables[0]!r} is empty.")
        n = len(self.names)
        rivals = [name for name, h in headers.items() if (h.found == n if n else h.words >= 3)]
        if len(rivals) > 1:
            raise DataError(
                f"Sheets {rivals[0]!r} and {rivals[1]!r} could both be the table; set the option "
                "sheet to one of them."
            )
        best = max(headers, key=headers.__getitem__)
        return best, -headers[best].height

    def locate(self, header: Sequence[Any]) -> dict[str, int]:
        """Return each wanted column's position. A numbered one goes by its own name."""
        names = [tidy(as_text(cell)) for cell in header]
        # In an export with labels, each of REDCap's forms ends in a column "Complete?".
        every = [name for name in names if name and name != "Complete?"]
        found = self._matches(names, [*(self.names or every), *self.optional])
        if absent := [name for name in self.names if not found[name]]:
            used = {at for matches in found.values() for _, at in matches}
            message = f"There is no column {absent[0]!r}. {suggest(absent[0], filter(None, names))}"
            raise AbsentColumns(message, absent, [n for i, n in enumerate(names) if i not in used])
        positions: dict[str, int] = {}
        for name, at in (match for matches in found.values() for match in matches):
            if (first := positions.setdefault(name, at)) != at:
                raise DataError(
                    f"Column {name!r} appears twice, as columns {first + 1} and {at + 1}; "
                    "rename one."
                )
        return positions

    def _matches(self, header: Sequence[Any], wanted: Sequence[str]) -> dict[str, list[Any]]:
        """Return each name's (name, position) pairs: exact, or else loose, or else numbered."""
        exact, near, numbered = defaultdict(list), defaultdict(list), defaultdict(list)
        claimed = set(map(tidy, wanted))
        for at, name in enumerate(tidy(as_text(cell)) for cell in header):
            exact[name].append(at)
            if name not in claimed:
                near[self.key(name)].append(at)
                for stem in numberings(name) if self.timing != () else ():
                    numbered[loose(stem)].append((name, at))
        found = {}
        for name in wanted:
            tried = (exact[tidy(s)] or near[self.key(s)] for s in self.spellings.get(name, [name]))
            found[name] = [(name, at) for at in next(filter(None, tried), ())]
        if self.timing is None or any(not found[n] and numbered[loose(n)] for n in self.timing):
            return {name: matches or numbered[loose(name)] for name, matches in found.items()}
        return found
