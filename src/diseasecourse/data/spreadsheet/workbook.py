"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from diseasecourse.data.spreadsheet import grid
from diseasecourse.data.spreadsheet.column import Column
from diseasecourse.errors import DataError, suggest
from diseasecourse.limits import check_bytes

MAX_AREA = 50_000_000  # a sheet is held as a full rectangle, empty cells included
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_NEVER_CALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def read_workbook(path: Path, request: grid.Request, sheet: str | int | None) -> list[Column]:
    """Return the wanted columns of the given sheet, or of the only sheet that has them."""
    try:
        uncalculated = _inspect(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name, header = _choose(book, request, sheet)
            has_merges = path.suffix.lower() != ".ods"  # the library cannot list them there
            chosen = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            rows: list[list[Any]] = chosen.to_python(skip_empty_area=False, preserve_errors=True)
            merged = (has_merges and chosen.merged_cell_ranges) or []
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"It cannot be read as a workbook ({error}). Remove any password and save it again; "
            "if it is really text, give it the ending .csv."
        ) from None
    if uncalculated:
        _show_formulas(path, name, rows)
    for (top, left), (bottom, _) in merged:  # an identifier merged over a subject's rows
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    above = -header.height
    positions = grid.locate(rows[above], request)
    return grid.collect(enumerate(rows[above + 1 :], above + 2), positions, request, typed=True)


def _choose(
    book: CalamineWorkbook, request: grid.Request, sheet: str | int | None
) -> tuple[str, grid.Header]:
    sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    names = [s.name for s in sheets if sheet is not None or s.visible == SheetVisibleEnum.Visible]
    if sheet is not None:
        named = [name for name in names if name.strip().casefold() == str(sheet).strip().casefold()]
        if not named:
            raise DataError(f"There is no sheet named {str(sheet)!r}. {suggest(sheet, names)}")
        names = named[:1]
    headers = {}
    for name in names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        head = cells.to_python(skip_empty_area=False, nrows=grid.HEAD_ROWS)
        if header := grid.find_header(head, request):
            headers[name] = header
    if not headers:
        raise DataError("It is empty." if sheet is None else f"Sheet {names[0]!r} is empty.")
    best = max(headers, key=headers.__getitem__)
    if request.names:
        rivals = [name for name, h in headers.items() if h.found == len(request.names)]
    else:
        rivals = [name for name, h in headers.items() if h.words >= 3]
    if len(rivals) > 1:
        raise DataError(
            f"Sheets {rivals[0]!r} and {rivals[1]!r} could both be the table; set the option sheet "
            "to one of them."
        )
    return best, headers[best]


def _inspect(path: Path) -> bool:
    """Refuse a workbook that unpacks too large. Return whether a formula may lack its result."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        check_bytes(size, "It unpacks to", "save the table as CSV")
        uncalculated = False
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                content = archive.read(name)
                _check_extent(content[:4096])
                uncalculated |= bool(_NEVER_CALCULATED.search(content))
    return uncalculated


def _check_extent(start: bytes) -> None:
    if extent := _EXTENT.search(start):
        letters, height = extent[1], int(extent[2])
        width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
        if width * height > MAX_AREA:
            raise DataError(
                f"A sheet reaches cell {letters.decode()}{height}, past the limit of "
                f"{MAX_AREA:,} cells; delete stray cells, or save the table as CSV."
            )


def _show_formulas(path: Path, sheet: str, rows: list[list[Any]]) -> None:
    """Put back formulas that were saved without a result, so that they do not pass for blanks."""
    import openpyxl  # slow, and seldom needed

    with (
        closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as results,
    ):
        for written, saved, row in zip(formulas[sheet], results[sheet], rows, strict=False):
            for i, (formula, result) in enumerate(zip(written, saved, strict=True)):
                blank_text = result.data_type in ("s", "str")
                if formula.data_type == "f" and result.value is None and not blank_text:
                    row[i : i + 1] = [str(formula.value)]
