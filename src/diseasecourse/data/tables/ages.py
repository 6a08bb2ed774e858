"""The ways in which a table can say how old a subject was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.data.dates import DAYS_A_YEAR, YEAR
from diseasecourse.data.tables.cleaning import Kind
from diseasecourse.errors import DataError

VisitDates = str | Sequence[str] | Mapping[str, Sequence[str]]
PER_YEAR = {"days": DAYS_A_YEAR, "weeks": DAYS_A_YEAR / 7, "months": 12, "years": 1}
_WAYS = (
    {"age"},
    {"baseline_age", "elapsed"},
    {"baseline_age", "visit_date"},
    {"birth_date", "visit_date"},
    {"elapsed"},
    {"visit_date"},
)
_KINDS: dict[str, Kind] = {
    "age": "age",
    "baseline_age": "age",
    "end": "age",
    "elapsed": "number",
    "end_elapsed": "number",
    "event": "number",
    "birth_date": "date",
    "visit_date": "date",
    "end_date": "date",
}


@dataclass(frozen=True)
class AgeColumns:
    """The columns that give age at each visit and how follow-up ended, as in read_cohort."""

    age: str | None
    baseline_age: str | None
    elapsed: str | None
    elapsed_unit: str | None
    birth_date: str | None
    visit_date: VisitDates | None
    end: str | None
    end_elapsed: str | None
    end_date: str | None
    event: str | None

    def __post_init__(self) -> None:
        given = {field.name for field in fields(self) if getattr(self, field.name)}
        ends = given & {"end", "end_elapsed", "end_date"}
        if given - ends - {"elapsed_unit", "event"} not in _WAYS:
            raise DataError(
                "Give age in exactly one way: age; baseline_age with elapsed; baseline_age with "
                "visit_date; or birth_date with visit_date. With no ages, give elapsed or "
                "visit_date alone."
            )
        if self.elapsed is not None and self.elapsed_unit not in PER_YEAR:
            raise DataError("elapsed needs elapsed_unit: 'days', 'weeks', 'months' or 'years'.")
        if "end" in ends and not self.has_ages:
            raise DataError("end is an age, and there are none; give end_elapsed or end_date.")
        if len(ends) > 1:
            raise DataError("Give only one of end, end_elapsed and end_date.")
        if bool(ends) != ("event" in given):
            raise DataError("Give both event and one of end, end_elapsed and end_date, or neither.")
        needs = {"elapsed_unit": "elapsed", "end_elapsed": "elapsed", "end_date": "visit_date"}
        for name, needed in needs.items():
            if name in given and needed not in given:
                raise DataError(f"{name} needs {needed}; give that too, or leave {name} out.")

    @property
    def has_ages(self) -> bool:
        """Whether they give ages, and not only the time since entry."""
        return any(name is not None for name in (self.age, self.baseline_age, self.birth_date))

    @property
    def columns(self) -> dict[str, Kind]:
        """The columns to read, and the kind of each."""
        return {n: kind for r, kind in _KINDS.items() for n in validation.names(getattr(self, r))}

    @property
    def timing(self) -> list[str]:
        """The columns that say when a visit was."""
        return validation.names(self.age or self.elapsed or self.visit_date)

    def by_date(self, frame: pd.DataFrame, subject: str, markers: Sequence[str]) -> pd.DataFrame:
        """Return the rows with their date in the first of the columns. Each form may have one."""
        if len(self.timing) == 1:
            return frame
        rows, frame = frame.index, frame.reset_index(drop=True)  # a row's number may repeat
        first, forms = self.timing[0], self.visit_date
        if isinstance(forms, Mapping):
            own = {date: validation.names(names) for date, names in forms.items()}
            for name in markers:
                if sum(name in names for names in own.values()) != 1:
                    raise DataError(f"List the marker {name!r} under exactly one visit_date.")
            parts = [frame.drop(columns=list(set(markers) - set(own[date]))) for date in own]
            dated = [part.assign(**{first: frame[d]}) for part, d in zip(parts, own, strict=True)]
            return pd.concat(part.set_axis(rows) for part in dated)
        earliest, latest = frame[self.timing].min(axis=1), frame[self.timing].max(axis=1)
        complaint = (
            "the row has another date too; say which markers each is for, as in visit_date: "
            f"{{{first}: [{markers[0]}], {self.timing[1]}: [...]}}"
        )
        validation.refuse_first(latest > earliest, frame[first].dt.date, frame[subject], complaint)
        return frame.assign(**{first: earliest}).set_axis(rows)

    def ages(self, frame: pd.DataFrame, subjects: pd.Series) -> tuple[pd.Series, pd.Series | None]:
        """Return each row's age at the visit, and at the end of follow-up if that is given."""
        end = None if self.end is None else frame[self.end]
        if self.age is not None:
            return frame[self.age], end

        time, start = frame[self.timing[0]], pd.Series(0.0, frame.index)
        if self.has_ages:  # such a fact is often written on only one of a subject's rows
            column = frame[self.baseline_age or self.birth_date]
            start = subjects.map(validation.one_per_subject(column, subjects, "give one a subject"))
            needed = time.notna() & start.isna()
            validation.refuse_first(needed, column, subjects, "age depends on it")

        def age_at(moment: pd.Series) -> pd.Series:
            if self.elapsed is not None:
                return start + moment / PER_YEAR[str(self.elapsed_unit)]
            if self.birth_date is None:
                return start + (moment - time.groupby(subjects).transform("min")) / YEAR
            years = (moment - start) / YEAR
            # A birth date known only by its year can fall half a year after the true one.
            early = years < -0.51
            validation.refuse_first(
                early, moment.dt.date, subjects, "that is before the birth date"
            )
            return years

        if last := self.end_elapsed or self.end_date:
            end = age_at(frame[last])
        return age_at(time), end
