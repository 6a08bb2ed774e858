"""From a user's file to a cohort."""

from collections.abc import Hashable, Iterable, Sequence
from os import PathLike
from typing import Literal

from diseasecourse.cohort import Cohort, Marker, coding, validation
from diseasecourse.cohort.cohort import with_origins
from diseasecourse.data.tables.ages import AgeColumns, VisitDates
from diseasecourse.data.tables.cleaning import Kind
from diseasecourse.data.tables.shapes import Shape
from diseasecourse.data.tables.table import read_table
from diseasecourse.errors import DataError, about, suggest


def read_cohort(
    path: str | PathLike[str],
    *,
    subject: str,
    markers: Sequence[Marker],
    age: str | None = None,
    baseline_age: str | None = None,
    elapsed: str | None = None,
    elapsed_unit: Literal["days", "weeks", "months", "years"] | None = None,
    birth_date: str | None = None,
    visit_date: VisitDates | None = None,
    numbered: str | None = None,
    result_name: str | None = None,
    result_value: str | None = None,
    covariates: Sequence[str] = (),
    baseline_covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    entry: str | None = None,
    end: str | None = None,
    end_elapsed: str | None = None,
    end_date: str | None = None,
    event: str | None = None,
    causes: coding.Causes | None = None,
    terminal: bool | Sequence[str] = True,
    treatment: str | None = None,
    treated: Hashable | None = None,
    subject_annotations: Sequence[str] = (),
    visit_annotations: Sequence[str] = (),
    trusted: Sequence[str] = (),
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    missing: Sequence[str | float] = (),
    encoding: str = "utf-8-sig",
    source: str = "your data",
    synthetic: bool = False,
) -> Cohort:
    """Return the cohort in a text, Excel, OpenDocument, Parquet, SPSS, Stata, SAS or R file.

    The file can be as it was saved. Its separator, header row and sheet are found from the columns
    that you name, in any letter case. Decimal commas, thousands marks and the usual spellings of a
    missing value are understood. Identifiers stay text, so "007" is not "7". Whatever is left out
    or changed is counted in the cohort's ``account``. Whatever is ambiguous is refused.

    Give age in one of four ways: ``age``; ``baseline_age`` with ``elapsed`` and ``elapsed_unit``;
    ``baseline_age`` with ``visit_date``; or ``birth_date`` with ``visit_date``. For a cohort with
    no ages, give ``elapsed`` or ``visit_date`` alone. A marker's cell such as "<15" is censored.

    The table may have a row a visit, a row a result, or a row a patient. In the last, columns such
    as ``age_1`` and ``MMSE_1`` go by their stems, ``age`` and ``MMSE``. The arguments that are not
    described below are those of :meth:`Cohort.from_frame`.

    Args:
        path: The file, of at most 500 MB when unpacked.
        baseline_age: The column of ages where ``elapsed`` is zero, or at the first ``visit_date``.
        elapsed: The column of times since baseline.
        elapsed_unit: The unit of ``elapsed`` and ``end_elapsed``.
        birth_date: The column of birth dates. A month or a year alone means its middle.
        visit_date: The column of visit dates, or a list if each form has its own. If one row holds
            several forms, give each date's markers, as in ``{"lab_date": ["NfL"], ...}``.
        numbered: A name for the columns' numbers, such as the 12 in ``MMSE_m12``, so that they can
            be given as ``elapsed``.
        result_name: With a row a result, the column that names the marker, such as ``PARAMCD``.
        result_value: The column that then holds its value, such as ``AVAL``.
        categorical: Those covariates whose numbers are only labels, such as a site's code.
        end_elapsed: Instead of ``end``, the column of times from baseline to the end.
        end_date: Instead of ``end``, the column of dates on which follow-up ended.
        sheet: The name of a sheet, or of a data frame in an R file, if several have the columns.
        decimal: The decimal mark. It is needed only if nothing else settles what 1,234 means.
        day_first: Whether 03/04/2020 is in April. It is needed only if no other date settles it.
        missing: Further codes that mean a missing value, such as ``[-999, "refused"]``.
        encoding: That of a text file, if it is not UTF-8.

    Raises:
        DataError: If the file is unreadable, ambiguous or past a limit, or holds an impossible
            value. The message names the file, the place and the remedy.
    """
    age_columns = AgeColumns(
        age,
        baseline_age,
        elapsed,
        elapsed_unit,
        birth_date,
        visit_date,
        end,
        end_elapsed,
        end_date,
        event,
    )
    names = validation.names
    markers, labels = validation.marker_list(markers), names(categorical)
    facts = list(dict.fromkeys(names(covariates) + names(baseline_covariates)))
    validation.check_names(markers, facts)
    if strays := [name for name in labels if name not in facts]:
        raise DataError(f"{strays[0]!r} is in categorical, so list it among the covariates too.")

    # Where a column has two roles, the later and stricter one decides how it is read.
    roles: list[tuple[list[str], Kind]] = [
        (names(subject_annotations) + names(visit_annotations), "any"),
        (facts, "covariate"),
        (labels, "category"),
        (names(entry), "age"),
        (names(treatment), _coded([1 if treated is None else treated])),
        *(([marker.name], tuple(marker.labels or ()) or "marker") for marker in markers),
    ]
    kinds: dict[str, Kind] = {subject: "subject"}
    kinds |= {name: kind for columns, kind in roles for name in columns} | age_columns.columns
    if event and isinstance(causes, Iterable):
        kinds[event] = _coded(causes)
    if odd := [name for name in kinds if not isinstance(name, str)]:
        raise DataError(f"A column's name must be text, not {odd[0]!r}.")
    if kinds[subject] not in ("subject", "any"):
        raise DataError(f"{subject!r} identifies subjects, so it can have no other role.")
    kinds[subject] = "subject"
    vouched = names(trusted)
    for name in set(vouched) - set(kinds):
        raise DataError(f"trusted lists {name!r}, which is not used. {suggest(name, kinds)}")
    measured = [marker.name for marker in markers]
    table = read_table(
        path,
        kinds,
        Shape(measured, age_columns.timing, numbered, result_name, result_value),
        sheet=sheet,
        decimal=decimal,
        day_first=day_first,
        missing=missing,
        encoding=encoding,
    )

    with about(path):
        frame = age_columns.by_date(table.frame, subject, measured)
        rows, frame = frame.index, frame.reset_index(drop=True)
        frame = frame.astype({name: "category" for name in facts if frame[name].dtype == object})
        ages, ends = age_columns.ages(frame, frame[subject])
        age = age or _unused(f"age from {age_columns.timing[0]}", kinds)
        frame[age] = ages
        if ends is not None:
            end = end or _unused(f"age from {end_elapsed or end_date}", kinds)
            frame[end] = ends
        # What is worked out from a trusted column is trusted too.
        sources = {
            age: [baseline_age, elapsed, birth_date, *names(visit_date)],
            end: [end_elapsed, end_date],
        }
        worked_out = {name for name, own in sources.items() if name and set(own) & set(vouched)}
        unused = {name for own in sources.values() for name in own} - set(facts)
        cohort = Cohort.from_frame(
            frame,
            subject=subject,
            age=age if age_columns.has_ages else None,
            elapsed=None if age_columns.has_ages else age,
            trusted=[*worked_out, *(name for name in vouched if name not in unused)],
            markers=markers,
            covariates=covariates,
            baseline_covariates=baseline_covariates,
            entry=entry,
            end=end,
            event=event,
            causes=causes,
            terminal=terminal,
            treatment=treatment,
            treated=treated,
            subject_annotations=subject_annotations,
            visit_annotations=visit_annotations,
            source=source,
            synthetic=synthetic,
            account=table.account,
        )
    return with_origins(cohort, frame[subject], frame[age], frame[measured].set_axis(rows))


def _coded(codes: Iterable[Hashable]) -> Kind:
    """Return how to read a column to find those codes, which may be its numbers or their labels."""
    return "number" if all(coding.spelling(c).lstrip("-").isdigit() for c in codes) else "code"


def _unused(name: str, taken: dict[str, Kind]) -> str:
    return name if name not in taken else _unused(f"{name} ", taken)
