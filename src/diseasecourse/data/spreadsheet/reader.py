"""From a user's file to a cohort."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal

from diseasecourse.cohort import Cohort, Marker, validation
from diseasecourse.data.spreadsheet.ages import AgeColumns
from diseasecourse.data.spreadsheet.cleaning import Kind
from diseasecourse.data.spreadsheet.table import read_table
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
    visit_date: str | None = None,
    covariates: Sequence[str] = (),
    baseline_covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    end: str | None = None,
    end_elapsed: str | None = None,
    end_date: str | None = None,
    event: str | None = None,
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
    """Return the cohort in a CSV, TSV, Excel, OpenDocument or Parquet file with a row a visit.

    The file can be as it was saved. Its separator, header row and sheet are found from the columns
    that you name, in any letter case. Decimal commas, thousands marks and the usual spellings of a
    missing value are understood. Identifiers stay text, so "007" is not "7". Whatever is left out
    or changed is counted in the cohort's ``account``. Whatever is ambiguous is refused.

    Give age in one of four ways: ``age``; ``baseline_age`` with ``elapsed`` and ``elapsed_unit``;
    ``baseline_age`` with ``visit_date``; or ``birth_date`` with ``visit_date``. For a cohort with
    no ages, give ``elapsed`` or ``visit_date`` alone. A marker's cell such as "<15" is censored.

    Args:
        path: The file, of at most 500 MB.
        subject: The column of identifiers.
        markers: The measured columns.
        age: The column of ages at each visit, in years.
        baseline_age: The column of ages where ``elapsed`` is zero, or at the first ``visit_date``.
        elapsed: The column of times since baseline.
        elapsed_unit: The unit of ``elapsed`` and ``end_elapsed``.
        birth_date: The column of birth dates. A month or a year alone means its middle.
        visit_date: The column of visit dates. Times of day are ignored.
        covariates: Columns that are fixed for a subject: numbers, or categories as text.
        baseline_covariates: Covariates that vary; each subject's earliest value is used.
        categorical: Those covariates whose numbers are only labels, such as a site's code.
        end: The column of ages at which follow-up ended. It needs ``event``.
        end_elapsed: Instead of ``end``, the column of times from baseline to the end.
        end_date: Instead of ``end``, the column of dates on which follow-up ended.
        event: The column that is 1 where follow-up ended by death or the like, and 0 otherwise.
        subject_annotations: Columns to keep in ``cohort.subjects``.
        visit_annotations: Columns to keep in ``cohort.visits``.
        trusted: Columns whose extreme values are real, as in :meth:`Cohort.from_frame`.
        sheet: A sheet's name. It is needed only if several have the named columns.
        decimal: The decimal mark. It is needed only if nothing else settles what 1,234 means.
        day_first: Whether 03/04/2020 is in April. It is needed only if no other date settles it.
        missing: Further codes that mean a missing value, such as ``[-999, "refused"]``.
        encoding: That of a text file, if it is not UTF-8.
        source: Where the data came from, for captions.
        synthetic: Whether the data were simulated.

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
        ([marker.name for marker in markers], "marker"),
    ]
    kinds: dict[str, Kind] = {subject: "subject"}
    kinds |= {name: kind for columns, kind in roles for name in columns} | age_columns.columns
    if odd := [name for name in kinds if not isinstance(name, str)]:
        raise DataError(f"A column's name must be text, not {odd[0]!r}.")
    if kinds[subject] not in ("subject", "any"):
        raise DataError(f"{subject!r} identifies subjects, so it can have no other role.")
    kinds[subject] = "subject"
    vouched = names(trusted)
    for name in set(vouched) - set(kinds):
        raise DataError(f"trusted lists {name!r}, which is not used. {suggest(name, kinds)}")
    table = read_table(
        path,
        kinds,
        sheet=sheet,
        decimal=decimal,
        day_first=day_first,
        missing=missing,
        encoding=encoding,
    )

    with about(path):
        frame = table.frame.astype(dict.fromkeys(labels, "category"))
        ages, ends = age_columns.ages(frame, frame[subject])
        age = age or _unused(f"age from {elapsed or visit_date}", kinds)
        frame[age] = ages
        if ends is not None:
            end = end or _unused(f"age from {end_elapsed or end_date}", kinds)
            frame[end] = ends
        # What is worked out from a trusted column is trusted too.
        sources = {
            age: [baseline_age, elapsed, birth_date, visit_date],
            end: [end_elapsed, end_date],
        }
        worked_out = {name for name, own in sources.items() if name and set(own) & set(vouched)}
        unused = {name for own in sources.values() for name in own} - set(facts)
        return Cohort.from_frame(
            frame,
            subject=subject,
            age=age if age_columns.has_ages else None,
            elapsed=None if age_columns.has_ages else age,
            trusted=[*worked_out, *(name for name in vouched if name not in unused)],
            markers=markers,
            covariates=covariates,
            baseline_covariates=baseline_covariates,
            end=end,
            event=event,
            subject_annotations=subject_annotations,
            visit_annotations=visit_annotations,
            source=source,
            synthetic=synthetic,
            account=table.account,
        )


def _unused(name: str, taken: dict[str, Kind]) -> str:
    return name if name not in taken else _unused(f"{name} ", taken)
