"""Data frames in R's .rds and .rda files, with their factors, dates and labels."""

import bz2
import gzip
import lzma
import warnings
import zlib
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import rdata

from diseasecourse import limits
from diseasecourse.data.tables.column import Column
from diseasecourse.data.tables.request import Found, Request
from diseasecourse.errors import DataError

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_DAMAGE = (AssertionError, EOFError, LookupError, RuntimeError, TypeError, ValueError, MemoryError)


class _Classed(NamedTuple):
    """An R object as it is stored. Only the wanted columns are made into anything more."""

    values: Any
    attributes: Mapping[str, Any]


def read(path: Path, request: Request) -> Found:
    """Return the wanted columns of the named data frame, or of the only one that has them."""
    kept = ("data.frame", "factor", "Date", "POSIXct", "integer64", "haven_labelled")
    try:
        content = path.read_bytes()
        while opener := _OPENERS.get(content[:2]):
            content = opener(BytesIO(content)).read(limits.MAX_BYTES + 1)
            limits.check_bytes(len(content), "It unpacks to at least")
        with warnings.catch_warnings(action="ignore"):  # of classes that change nothing here
            parsed = rdata.parser.parse_data(content)
            classes: Any = dict.fromkeys(kept, _Classed)
            saved = rdata.conversion.convert(parsed, classes, default_encoding=request.encoding)
    except (DataError, UnicodeError):
        raise
    except (*_DAMAGE, lzma.LZMAError, zlib.error) as error:
        remedy = "save the data frame alone, with saveRDS"
        raise DataError(f"It cannot be read as an R file ({error!r}); {remedy}.") from None
    frames = _frames(saved, "data")
    if not frames:
        raise DataError("It holds no data frame.")
    frame = frames[request.choose(list(frames), lambda name: [list(frames[name])])[0]]
    header, cells = list(frame), list(frame.values())
    wanted = {name: cells[at] for name, at in request.locate(header).items()}
    return Found([_column(n, c) for n, c in wanted.items() if request.names or _plain(c)], header)


def _frames(saved: Any, name: str) -> dict[str, dict[str, Any]]:
    if isinstance(saved, dict):  # the objects of an .rda file, or a named list
        return {n: f for key, item in saved.items() for n, f in _frames(item, str(key)).items()}
    if not (isinstance(saved, _Classed) and isinstance(saved.values, dict)):
        return {}
    if len(saved.values) < len(saved.attributes["names"]):
        raise DataError(f"Two columns of {name!r} have the same name; rename one.")
    return {name: {str(column): cells for column, cells in saved.values.items()}}


def _plain(stored: Any) -> bool:
    values = stored.values if isinstance(stored, _Classed) else stored
    return hasattr(values, "dtype") and values.dtype.kind != "c" and values.shape[1:] in ((), (1,))


def _column(name: str, stored: Any) -> Column:
    values, about = stored if isinstance(stored, _Classed) else (stored, {})
    values = getattr(values, "values", values)  # a vector with names comes as an xarray
    if not _plain(stored):
        raise DataError(f"Column {name!r} is a list, a matrix or complex; make it plain.")
    cells, classes = pd.Series(values.ravel()), set(about.get("class", ()))
    labels: Any = about.get("labels")  # the library drops the names of codes that are text
    labels = (
        {}
        if not hasattr(labels, "to_series")
        else dict(sorted((v, k) for k, v in labels.to_series().items()))
    )
    if "factor" in classes:
        cells = cells.map(dict(enumerate(about["levels"].tolist(), 1))).astype(object)
        labels = {level: level for level in about["levels"].tolist()}
    elif "integer64" in classes:  # whole numbers, kept in the bits of doubles
        cells = pd.Series(values.view(np.int64), dtype="Int64").mask(lambda n: n == -(2**63))
    elif classes & {"Date", "POSIXct"}:
        moments = cells * (86_400 if "Date" in classes else 1)
        moments = pd.to_datetime(moments.where(moments.abs() < 9e9), unit="s", utc=True)
        zone = str(about.get("tzone", [""])[0])
        cells = moments.dt.tz_convert(zone if zone in available_timezones() else "UTC").dt.date
    declared = cells.isin(about.get("na_values", ()))
    if "na_range" in about:
        declared |= cells.between(*about["na_range"])
    column = Column.stored(name, pa.array(cells, from_pandas=True), labels, declared.to_numpy())
    return replace(column, ordered=bool(classes & {"ordered", "haven_labelled"}))
