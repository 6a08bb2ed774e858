"""SPSS, Stata and SAS files, with the missing values, labels and dates that they declare."""

from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from diseasecourse.data.tables.column import Column
from diseasecourse.data.tables.request import ENCODING, Found, Request
from diseasecourse.errors import DataError
from diseasecourse.limits import check_bytes

_READERS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read(path: Path, request: Request) -> Found:
    """Return the wanted columns. SAS keeps labels in a catalogue, which is looked for beside it."""
    kind = _READERS[path.suffix.lower()]
    encoding = None if request.encoding == ENCODING else request.encoding
    load = partial(getattr(pyreadstat, f"read_{kind}"), path, encoding=encoding)
    try:
        about = load(metadataonly=True)[1]
        header = about.column_names
        wanted = {name: header[at] for name, at in request.locate(header).items()}
        width = sum(max(about.variable_storage_width[name], 8) for name in wanted.values())
        check_bytes(width * (about.number_rows or 0), "It unpacks to")
        frame = coded = load(usecols=list(wanted.values()))[0]
        if kind != "xport":  # again with the declared codes, so that they can be counted
            raw = {"user_missing": True, "disable_datetime_conversion": True}
            coded = load(usecols=list(frame), **raw)[0]
        sets: dict[str, Any] = about.value_labels
        for catalogue in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
            if kind in ("sas7bdat", "xport") and catalogue.is_file():
                sets = sets | pyreadstat.read_sas7bcat(catalogue)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise DataError(
            f"It cannot be read as a {path.suffix} file ({error}). Save it again, or if its text "
            "is at fault, set the option encoding, for instance to 'cp1252'."
        ) from None
    columns = []
    for name, stored in wanted.items():
        cells, declared = frame[stored], (frame[stored].isna() & coded[stored].notna()).to_numpy()
        labels = sets.get(about.variable_to_label.get(stored, "").removesuffix("."), {})
        columns.append(Column.stored(name, pa.array(cells, from_pandas=True), labels, declared))
    return Found(columns, header)
