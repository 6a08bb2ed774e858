"""The wanted columns of a file in any format, as text."""

from importlib import import_module
from pathlib import Path

from diseasecourse.data.tables.request import Found, Request
from diseasecourse.errors import DataError
from diseasecourse.limits import check_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
R_FILES = (".rda", ".rdata", ".rds")
_MODULES = {
    **dict.fromkeys(WORKBOOKS, "workbook"),
    **dict.fromkeys(R_FILES, "r_data"),
    **dict.fromkeys((".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"), "statistical"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}


def read_columns(path: Path, request: Request) -> Found:
    """Return what was asked for. Only the library for the file's format is imported."""
    suffix = path.suffix.lower()
    if path.name.startswith("~$"):
        raise DataError(f"That is only the lock on an open workbook; give {path.name[2:]}.")
    if not path.is_file():
        raise DataError("That is a folder." if path.is_dir() else "There is no such file.")
    check_bytes(size := path.stat().st_size, "It is")
    if size == 0:
        raise DataError("It is empty.")
    if request.sheet is not None and suffix not in WORKBOOKS + R_FILES:
        raise DataError("Only workbooks and R files have several tables; leave out sheet.")
    if suffix in (".json", ".pdf"):
        raise DataError(f"{suffix} files are not read; save the table as CSV or Excel.")
    if suffix in (".zip", ".gz", ".bz2", ".xz"):
        raise DataError("It is compressed; unpack it first.")
    try:
        "a".encode(request.encoding)
    except LookupError:
        raise DataError(f"There is no encoding {request.encoding!r}; try 'cp1252'.") from None
    try:
        return import_module(f"{__package__}.{_MODULES.get(suffix, 'delimited')}").read(
            path, request
        )
    except UnicodeError:
        raise DataError(
            f"It is not {request.encoding.removesuffix('-sig').upper()} text. Save it as CSV UTF-8,"
            " or set the option encoding to its own, such as 'cp1252' (Windows) or 'utf-16'."
        ) from None
