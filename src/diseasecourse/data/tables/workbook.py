"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections import UserString
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from diseasecourse.data.tables.column import as_text
from diseasecourse.data.tables.grid import collect
from diseasecourse.data.tables.request import HEAD_ROWS, Found, Request
from diseasecourse.errors import DataError
from diseasecourse.limits import check_bytes


def read(path: Path, request: Request) -> Found:
    """Return the wanted columns of the given sheet, or of the only sheet that has them."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(part.file_size for part in archive.infolist())
            check_bytes(size, "It unpacks to", "save the table as CSV")
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            shown = [s for s in sheets if request.sheet or s.visible == SheetVisibleEnum.Visible]

            def head(name: str) -> list[list[Any]]:
                cells = book.get_sheet_by_name(name, load_merged_cells=False)
                return cells.to_python(skip_empty_area=False, nrows=HEAD_ROWS)

            name, above = request.choose([sheet.name for sheet in shown], head)
            has_merges = path.suffix.lower() != ".ods"  # the library cannot list them there
            chosen = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            rows: list[list[Any]] = chosen.to_python(skip_empty_area=False, preserve_errors=True)
            merged = chosen.merged_cell_ranges if has_merges else []
        for down, across, formula in _never_calculated(path, name):
            if down < len(rows):
                rows[down][across : across + 1] = [UserString(formula)]  # not text that was typed
    except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError) as error:
        raise DataError(
            f"It cannot be read as a workbook ({error}). Remove any password or stray distant "
            "cells, and save it again; if it is really text, give it the ending .csv."
        ) from None
    for (top, left), (bottom, _) in merged:  # an identifier merged over a subject's rows
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    body, header = enumerate(rows[above + 1 :], above + 2), list(map(as_text, rows[above]))
    return Found(collect(body, request.locate(header), request.subject, typed=True), header, None)


def _never_calculated(path: Path, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yield the formulas that a program saved with no result. The library takes them for blanks."""
    book = zipfile.Path(path, "xl/") if zipfile.is_zipfile(path) else None
    if book is None or not (book / "workbook.xml").exists():
        return
    sheets, links = (
        ElementTree.fromstring((book / part).read_bytes()).iter()
        for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    entry = next(s for s in sheets if s.tag.endswith("sheet") and s.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    part = book / target.removeprefix("/xl/")
    if b"f>" not in part.read_bytes():
        return
    for _, cell in ElementTree.iterparse(part.open("rb")):
        if cell.tag.endswith("}c"):
            formula, result = cell.findtext("{*}f"), cell.findtext("{*}v")
            if formula is not None and not result and cell.get("t") != "str":
                letters = (place := cell.get("r", "A1")).rstrip("0123456789")
                across = sum((ord(c) - 64) * 26**i for i, c in enumerate(letters[::-1]))
                yield int(place[len(letters) :]) - 1, across - 1, f"={formula}"
            cell.clear()
