"""The wanted columns of a study's CSV file, as trimmed text."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diseasecourse.data.downloads.layout import plain
from diseasecourse.errors import DataError
from diseasecourse.limits import check_bytes

_HEAD = 1 << 20  # characters searched for the header


@dataclass(frozen=True)
class Header:
    """A file's column names, its separator, and the number of lines above its data."""

    names: list[str]
    delimiter: str
    lines: int


def read_header(path: Path, key: Sequence[str]) -> Header:
    """Return the first line that names the key column, or else the first line."""
    try:
        check_bytes(path.stat().st_size, f"{path} is")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(_HEAD)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in head:
        raise DataError(
            f"{path} is not UTF-8 text. Use the study's CSV file, or save as CSV UTF-8."
        )
    wanted = {plain(name) for name in key}
    try:
        headers = [
            Header([name.strip() for name in next(csv.reader([line], delimiter=mark))], mark, n)
            for n, line in enumerate(head.split("\n")[:20], start=1)
            for mark in ",;\t|"
            if line.strip()
        ]
    except csv.Error:
        headers = []
    if not headers:
        raise DataError(f"{path} has no header line; download it again.")
    keyed = (h for h in headers if len(h.names) > 1 and wanted & set(map(plain, h.names)))
    header = next(keyed, headers[0])
    if head.count("\n") < header.lines:
        raise DataError(f"{path} ends within its header; download it again.")
    return header


def read_columns(path: Path, header: Header, positions: dict[str, int]) -> pd.DataFrame:
    """Return the columns at those positions. The others are never converted or held."""
    wanted = sorted({str(position) for position in positions.values()})
    last = str(len(header.names) - 1)
    types = {last: pa.binary()} | dict.fromkeys(wanted, pa.string())
    ragged: list[int] = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(' \t,;"'):
            return "skip"
        ragged.append(row.actual_columns)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                skip_rows=header.lines,
                column_names=[str(position) for position in range(len(header.names))],
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(include_columns=list(types), column_types=types),
        )
    except pa.ArrowInvalid as error:
        if ragged:
            raise DataError(
                f"{path} has a row of {ragged[0]} cells under a header of {len(header.names)}. "
                "It was cut short or edited; download it again."
            ) from None
        raise DataError(
            f"{path} cannot be read as UTF-8 CSV ({error}); download it again."
        ) from None
    # An unclosed quotation mark in the last column swallows every later row without complaint.
    for cell in table[last][-1:].cast(pa.binary()).to_pylist():
        if b"\n" in cell and cell.count(header.delimiter.encode()) >= len(header.names) - 1:
            raise DataError(
                f"{path} has an unclosed quotation mark in data row {len(table):,}; remove it."
            )
    text = {name: pc.utf8_trim_whitespace(table[str(at)]) for name, at in positions.items()}
    return pa.table(text).to_pandas(strings_to_categorical=True)
