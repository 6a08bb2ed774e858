"""Columns whose cells are codes or words: levels, causes of an event, and treatments."""

import re
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.cohort.marker import Marker
from diseasecourse.errors import DataError, nearest, suggest

UNNAMED = "event"  # the cause of every event, where causes are not given

Causes = Mapping[Hashable, str]

#: The name of a column that is 1 where there was no event, as in CDISC.
CENSORING = re.compile(r"(?i)cnsr|censor|(?<![a-z])cens(?![a-z])")
#: A value that can only mean no treatment.
UNTREATED = r".*(placebo|control|sham).*|untreated|none|no|off|(usual|standard) care"


def spelling(code: object) -> str:
    """Return a code as text in which 1, 1.0, "1" and True agree, as do "Mild" and "mild"."""
    try:
        return f"{float(code):.15g}"  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return " ".join(str(code).casefold().split())


def _spelt(column: pd.Series) -> pd.Series:
    cells = validation.trimmed(column).astype(object)
    return cells.map({cell: spelling(cell) for cell in cells.dropna().unique()}).astype(object)


def ranks(marker: Marker, column: pd.Series, subjects: pd.Series) -> pd.Series:
    """Return each cell's place among a marker's words, from 0. The places themselves also do."""
    places = {spelling(word): place for place, word in enumerate(marker.labels or ())}
    if column.dtype.kind in "fiu" and not any(map(str.isdigit, places)):
        return column
    cells = _spelt(column)
    complaint = f"that is not among its levels ({', '.join(marker.labels or ())})"
    validation.refuse_first(cells.notna() & ~cells.isin(places), column, subjects, complaint)
    return cells.map(places).astype(float)


def events(
    column: pd.Series, subjects: pd.Series, causes: Causes | None, trusted: bool = False
) -> tuple[pd.Series, pd.Series | None]:
    """Return whether each row records an event and, given ``causes``, which."""
    if causes is None:
        if CENSORING.search(str(column.name)):
            raise DataError(
                f"{column.name!r} is named for censoring, so its 1 may mean that there was no "
                "event. Say which value is the event, as in causes: {0: death}."
            )
        return column, None
    if not (isinstance(causes, Mapping) and causes and all(causes.values())):
        raise DataError(f"causes must name events by code, as in {{2: 'death'}}, not {causes!r}.")
    cells, names = _spelt(column), {spelling(code): str(name) for code, name in causes.items()}
    validation.one_per_subject(cells, subjects, "give one a subject")
    seen = set(cells.dropna())
    for code in set(names) - seen:  # a small cohort may lack a cause, but a slip would hide all
        none = len(seen) > 1 and not seen & set(names) and not trusted
        if nearest(code, seen - set(names)) or none:
            raise DataError(f"{column.name!r} is never {code!r}. {suggest(code, sorted(seen))}")
    return cells.isin(names).astype(float).where(cells.notna()), cells.map(names).astype(object)


def diagnoses(
    terminal: bool | Sequence[str], causes: Causes | None, event: str | None
) -> frozenset[str]:
    """Return the names of the causes that do not end follow-up."""
    if terminal is True:
        return frozenset()
    if event is None:
        raise DataError("terminal describes the event, so give end and event too.")
    names = list(map(str, causes.values())) if isinstance(causes, Mapping) else [UNNAMED]
    final = validation.names(terminal or None)
    for name in set(final) - set(names):
        raise DataError(f"terminal lists {name!r}, which is no cause. {suggest(name, names)}")
    return frozenset(names) - set(final)


def treatment(
    column: pd.Series,
    treated: Hashable | None,
    subjects: pd.Series,
    dated: pd.Series,
    trusted: bool = False,
) -> pd.Series:
    """Return 1 on each row from which a subject is treated, and otherwise 0.

    Rows are in order of age. A blank keeps the last value, or else that on an undated row.
    """
    cells = _spelt(column)
    if treated is None:
        complaint = "use 1 for treated and 0 for not, or name the treated arm in treated"
        values = cells.map({"0": 0.0, "1": 1.0})
        validation.refuse_first(values.isna() & cells.notna(), column, subjects, complaint)
    else:
        arm, seen = spelling(treated), set(cells.dropna())
        controls = all(re.fullmatch(f"0|{UNTREATED}", value) for value in seen)
        if arm not in seen and not (controls or (trusted and not nearest(arm, seen))):
            raise DataError(f"{column.name!r} is never {treated!r}. {suggest(arm, sorted(seen))}")
        values = (cells == arm).astype(float).where(cells.notna())
    enrolled = values.mask(dated).groupby(subjects).transform("first")
    values = values.groupby(subjects).ffill().fillna(enrolled)
    complaint = "say whether the subject was treated at their first visit"
    validation.refuse_first(values.isna() & dated, column, subjects, complaint)
    return values
