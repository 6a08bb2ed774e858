"""Tables with a row a patient or a row a result, made into ones with a row a visit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from diseasecourse.data.tables.column import Column, loose
from diseasecourse.errors import AbsentColumns, DataError, suggest

DERIVED = "DTYPE"  # CDISC fills it on rows that were not measured, such as one carried forward
_UNIT = r"[wmyd]|wk|mo|yr|week|month|year|day"
_N = r"(?P<n>\d{1,5}(?:\.\d+)?)"
_TAG = rf"(?P<tag>{_UNIT}|[vt]|fu|visit|wave|time)s?[\s_.]*{_N}"
_NUMBERED = (
    rf"(?P<stem>.+?)[\s_.]+{_TAG}",
    rf"{_TAG}[\s_.]+(?P<stem>.+)",
    rf"(?P<stem>.+?)[\s_.]+{_N}[\s_.]*(?P<tag>{_UNIT})s?",
    r"(?P<stem>.+?)[\s_.]+(?:bl|base|baseline|pre)(?P<tag>)(?P<n>)",
    r"(?P<stem>.+?)[\s_.]*(?P<tag>)(?P<n>\d{1,5})",
    r"(?P<stem>.+?)[\s_]+(?P<tag>)(?P<n>\d\.\d+)",
)


def numberings(name: str) -> dict[str, tuple[float, str]]:
    """Return each stem that a name such as "MMSE_m12" may number, with its number and its tag."""
    matches = filter(None, (re.fullmatch(pattern, name, re.I) for pattern in _NUMBERED))
    return {m["stem"]: (n := float(m["n"] or 0), m["tag"].lower() if n else "") for m in matches}


@dataclass(frozen=True)
class Shape:
    """How a table may hold its visits. ``read_cohort`` explains the last three."""

    measured: Sequence[str] = ()
    timing: Sequence[str] = ()  # the columns that say when a visit was
    numbered: str | None = None
    result_name: str | None = None
    result_value: str | None = None

    def __post_init__(self) -> None:
        if (self.result_name is None) != (self.result_value is None):
            raise DataError("Give both result_name and result_value, or neither.")

    def in_file(self, names: Collection[str]) -> list[str]:
        """Return the file's columns from which those come."""
        results = [name for name in (self.result_name, self.result_value) if name]
        made = [self.numbered, *(self.measured if results else ())]
        return [name for name in dict.fromkeys(names) if name not in made] + results

    def spread(self, columns: list[Column]) -> tuple[list[Column], dict[str, np.ndarray]]:
        """Return the columns with one for each measurement, and [row] marks of rows not to use."""
        named = {column.name: column for column in columns}
        tests, values = named[str(self.result_name)].said(), named[str(self.result_value)]
        known = tests.texts.to_pylist()
        spelt, near = np.array(known, object), np.array([loose(test) for test in known], object)
        of = {n: (spelt == n if n in known else near == loose(n)) for n in self.measured}
        if absent := [name for name in of if not of[name].any()]:
            message = f"Column {tests.name!r} never has {absent[0]!r}. {suggest(absent[0], known)}"
            raise AbsentColumns(message, absent, [test for test in known if test not in of])
        wanted = np.any(list(of.values()), axis=0)[tests.codes]
        kind = named.pop(DERIVED, None)
        derived = wanted & (kind is not None and ~kind.among({"", "na", "."})[kind.codes])
        texts = pa.concat_arrays([values.texts, pa.array([""], values.texts.type)])
        values = replace(values, texts=texts, typed=np.append(values.typed, False))
        for name, own in of.items():
            codes = np.where(own[tests.codes], values.codes, len(texts) - 1)
            named[name] = replace(values, name=name, codes=codes)
        del named[tests.name], named[str(self.result_value)]
        unused = {"results of other tests": ~wanted, f"results derived ({DERIVED})": derived}
        return [column.keep(wanted & ~derived) for column in named.values()], unused

    def unread(self, header: Sequence[str], read: Collection[str]) -> list[str]:
        """Return the other columns that start as a measured one does, and so may be its visits."""
        stems, used = tuple(map(loose, self.measured)), set(map(loose, read))
        return [
            name for name in header if loose(name).startswith(stems) and loose(name) not in used
        ]

    def stack(self, frame: pd.DataFrame, stems: dict[str, str]) -> pd.DataFrame:
        """Return a row for each number that a patient has. ``stems`` names each numbered column."""
        visits: dict[tuple[float, str], dict[str, str]] = {}
        for name, stem in stems.items():
            number = next(n for own, n in numberings(name).items() if loose(own) == loose(stem))
            if (other := visits.setdefault(number, {}).setdefault(stem, name)) != name:
                raise DataError(f"{other!r} and {name!r} are both {stem!r} at one visit; drop one.")
        for name in set(self.measured) - set(stems.values()):
            raise DataError(f"{name!r} is not numbered, so its visit is unknown; number it.")
        if self.numbered and len({tag for number, tag in visits if number}) > 1:
            raise DataError("The columns are numbered in several units; rename them in one.")
        facts, parts = frame.drop(columns=list(stems)), []
        for (n, _), names in sorted(visits.items()):
            part = frame[list(names.values())].set_axis(list(names), axis=1).dropna(how="all")
            parts.append(part.assign(**{self.numbered: n}) if self.numbered else part)
        return facts.join(pd.concat([part for part in parts if len(part)] or parts), sort=False)
