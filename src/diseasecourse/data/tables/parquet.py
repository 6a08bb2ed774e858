"""Parquet files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from diseasecourse.data.tables.column import Column
from diseasecourse.data.tables.request import Found, Request
from diseasecourse.errors import DataError
from diseasecourse.limits import check_bytes


def read(path: Path, request: Request) -> Found:
    """Return the wanted columns. The others are never unpacked, and do not count to the limit."""
    try:
        about, header = pq.read_metadata(path), pq.read_schema(path).names
        wanted = {name: header[at] for name, at in request.locate(header).items()}
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        chunks = [chunk for chunk in chunks if chunk.path_in_schema in wanted.values()]
        size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        check_bytes(size, "It unpacks to at least")
        # A repeated text is stored once, so it is measured before it is spelt out. Arrow cannot
        # do that under a delta encoding, which is therefore measured a few rows at a time.
        deltas = {c.path_in_schema for c in chunks if "BYTE_ARRAY" in "".join(c.encodings)}
        coded = list({chunk.path_in_schema for chunk in chunks} - deltas)
        size, columns = 0, []
        with pq.ParquetFile(path, read_dictionary=coded) as file:
            for name, stored in wanted.items():
                parts = [pa.array([], file.schema_arrow.field(stored).type)]
                for batch in file.iter_batches(64 if stored in deltas else 2**20, columns=[stored]):
                    parts.append(batch.column(0))
                    check_bytes(size := size + _spelt_out(parts[-1]), "It unpacks to at least")
                columns.append(Column.stored(name, pa.chunked_array(parts)))
        return Found(columns, header)
    except pa.ArrowException as error:
        raise DataError(f"It cannot be read as Parquet ({error}); write it again.") from None


def _spelt_out(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    lengths = pc.binary_length(cells.dictionary.cast(pa.large_string()))
    return int(pc.sum(lengths.take(cells.indices), min_count=0).as_py())
