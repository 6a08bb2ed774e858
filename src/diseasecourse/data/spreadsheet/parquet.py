"""Parquet files, whose columns have types of their own."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from diseasecourse.data.spreadsheet import grid
from diseasecourse.data.spreadsheet.column import Column
from diseasecourse.errors import DataError
from diseasecourse.limits import check_subjects


def read_parquet(path: Path, request: grid.Request) -> list[Column]:
    """Return the wanted columns. The others are never read."""
    try:
        with pq.ParquetFile(path) as file:
            names, n_rows = file.schema_arrow.names, file.metadata.num_rows
            positions = grid.locate(names, request)
            if n_rows * len(positions) > grid.MAX_CELLS:
                raise DataError(f"It is past the limit of {grid.MAX_CELLS:,} cells; use a sample.")
            rows, columns = np.arange(n_rows) + 1, []
            for name, position in positions.items():
                cells = file.read([names[position]]).column(0)
                if name == request.subject:
                    check_subjects(len(cells.drop_null().unique()))
                columns.append(_column(name, cells, rows))
            return columns
    except pa.ArrowException as error:
        raise DataError(f"It cannot be read as Parquet ({error}); write it again.") from None


def _column(name: str, cells: pa.ChunkedArray, rows: np.ndarray) -> Column:
    if pa.types.is_nested(cells.type) or pa.types.is_duration(cells.type):
        raise DataError(f"Column {name!r} holds {cells.type}; convert it to plain numbers or text.")
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    typed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
    text = cells.cast(pa.large_string())
    if pa.types.is_floating(kind) and not pa.types.is_dictionary(cells.type):
        # A long whole number, such as an identifier, would otherwise be written with an exponent.
        cells = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 1e15))
        digits = pc.if_else(whole, cells, 0).cast(pa.int64()).cast(pa.large_string())
        text = pc.if_else(whole, digits, text)
    return Column.of(name, text.combine_chunks(), typed, rows)
