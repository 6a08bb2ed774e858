"""A first study file, guessed from a table."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from diseasecourse.cohort.strays import stray_codes
from diseasecourse.cohort.trends import Trend
from diseasecourse.data.spreadsheet import read_table
from diseasecourse.data.spreadsheet.cleaning import Kind
from diseasecourse.errors import DataError, about
from diseasecourse.report.age_columns import guess_age_columns
from diseasecourse.report.columns import columns_for
from diseasecourse.report.files import seen_from

MAX_ORDINAL_LEVELS = 6


def write_draft(data: Path, target: Path, **options: Any) -> str:
    """Write a new study file for a table, and return its text. ``options`` go to ``read_table``."""
    if target.exists():
        raise DataError(f"{target} already exists; rename it, or choose another --out.")
    lines = [
        "# A draft. Check every line, then run: diseasecourse report THIS_FILE",
        f"data: {_quoted(seen_from(target.parent, data.expanduser()))}",
        *(f"{key}: {_quoted(value)}" for key, value in options.items()),
        *_roles(data, options),
    ]
    text = "\n".join(lines) + "\n"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise DataError(f"Cannot write {target}: {error.strerror}.") from None
    return text


def _roles(data: Path, options: dict[str, Any]) -> list[str]:
    frame = read_table(data, **options).frame
    repeating = [name for name in frame if frame[name].dropna().duplicated().any()]
    subject = (columns_for("subject", repeating) or columns_for("subject", frame) or list(frame))[0]
    # Told the subject's column, the reader can also tell totals and footnotes from data.
    kinds: dict[str, Kind] = dict.fromkeys(frame, "any")
    frame = read_table(data, kinds | {subject: "subject"}, **options).frame
    ids = frame.pop(subject)
    frame = frame.dropna(axis=1, how="all").apply(_numbers_if_mostly)
    varying = [name for name in frame if frame[name].groupby(ids).nunique().max() > 1]
    age_columns, time = guess_age_columns(frame, ids, varying)
    unused = [name for name in frame if name not in age_columns.values()]
    order = frame[time].rank() if time else ids.groupby(ids).cumcount()

    markers = [
        name
        for name in varying
        if name in unused
        and frame[name].dtype.kind == "f"
        and name not in ("subject", "age")
        and not any(columns_for(role, [name]) for role in ("counter", "any_age", "demographic"))
        and not (columns_for("elapsed", [name]) and _never_falls(frame[name], order, ids))
    ]
    if not markers:
        with about(data):
            raise DataError(
                f"No column of numbers changes between the rows of one {subject!r}, so there is "
                "no marker. The table needs a row a visit, and a column called ID or subject."
            )
    # Any other fixed column may be an outcome, which would give the future away.
    covariates = columns_for("demographic", unused)
    fixed = [name for name in unused if name not in varying and name not in covariates]
    others = [name for name in unused if name not in [*markers, *covariates, *fixed]]

    lines = [f"subject: {_quoted(subject)}"]
    lines += [
        f"{key}: {_quoted(value)}" if value else f"{key}:  # fill this in"
        for key, value in age_columns.items()
    ]
    if not all(age_columns.values()):
        lines += [
            "# Give one of: age, in years; baseline_age, elapsed and elapsed_unit;",
            "# baseline_age and visit_date; or birth_date and visit_date.",
            "# With no ages, give elapsed and elapsed_unit, or visit_date, alone",
        ]
    lines.append(f"covariates: {_listed([name for name in covariates if name not in varying])}")
    if changing := [name for name in covariates if name in varying]:
        lines.append(f"baseline_covariates: {_listed(changing)}")
    if fixed:
        lines.append(f"# Also fixed for a subject. Add those known at entry: {_listed(fixed)}")
    if others:
        lines.append(f"# Not used: {_listed(others)}")
    lines += [
        "# List any codes for a missing value, as in missing: [-999]",
        "# Each worsens is only the way that the column drifts. Correct it, and add",
        "# what you know, as in {worsens: down, bounds: [0, 30], modality: cognition}",
        "markers:",
    ]
    for name in markers:
        stray = stray_codes(frame[name])
        values, codes = frame[name].mask(stray), frame[name][stray].unique()
        within = Trend.of(values, order, ids).within
        slope, half = within.change, within.half_width()
        kind = ", kind: ordinal" if values.nunique() <= MAX_ORDINAL_LEVELS else ""
        doubts = [] if abs(slope) > half else ["no clear drift"]
        doubts += [f"{code:g} looks like a code for a missing value" for code in codes]
        line = f"  {_quoted(name)}: {{worsens: {'down' if slope < 0 else 'up'}{kind}}}"
        lines.append(f"{line}  # {'; '.join(doubts)}" if doubts else line)
    return lines


def _never_falls(column: pd.Series, order: pd.Series, ids: pd.Series) -> bool:
    return not (column[order.sort_values().index].groupby(ids).diff() < 0).any()


def _numbers_if_mostly(column: pd.Series) -> pd.Series:
    """Keep a column of numbers with a few odd cells in the draft; the report will name those."""
    if column.dtype != object:
        return column
    numbers = pd.to_numeric(
        column.str.replace(",", ".").str.lstrip("<>≤≥= "), errors="coerce"
    ).astype(float)
    return numbers if 2 * numbers.count() > column.count() else column


def _quoted(text: str) -> str:
    if re.fullmatch(r"[^\W\d][\w./-]*", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=10**9).strip()


def _listed(names: list[str]) -> str:
    return f"[{', '.join(map(_quoted, names))}]"
