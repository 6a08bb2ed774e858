"""Forecasts for the patients in a file, from a saved fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

import diseasecourse as dc
from diseasecourse.cohort import Cohort
from diseasecourse.cohort.coding import UNNAMED
from diseasecourse.cohort.times import crossed, latest_ages
from diseasecourse.cohort.validation import names
from diseasecourse.data.tables import read_cohort, read_table
from diseasecourse.data.tables.column import loose
from diseasecourse.data.tables.files import R_FILES, WORKBOOKS
from diseasecourse.errors import AbsentColumns, DataError, about, nearest
from diseasecourse.report.answers.events import unnamed_event
from diseasecourse.report.choice import misfits
from diseasecourse.report.columns import columns_for
from diseasecourse.report.files import saved_reading
from diseasecourse.report.study import StudyFile

if TYPE_CHECKING:
    from diseasecourse.fits.fit import Fit

MAX_YEARS = 100
_AGE = ("age", "baseline_age", "elapsed", "elapsed_unit", "birth_date", "visit_date", "numbered")
_RESULTS = ("result_name", "result_value")
_TREATMENT = ("treatment", "treated")
_OUTCOME = ("end", "end_elapsed", "end_date", "event")
_FORMAT = ("sheet", "decimal", "day_first", "missing", "encoding")


@dataclass
class Patients:
    """New patients, and the fit that is to forecast them.

    Attributes:
        event: The study's column of events, if it gives them no names.
        notes: Sentences on what was left out or changed, and on what a forecast stretches.
    """

    fit: Any
    history: Cohort
    event: str | None
    notes: list[str]

    @classmethod
    def read(
        cls,
        fit_file: Path,
        data: Path,
        years: Sequence[float],
        *,
        study_file: Path | None = None,
        subject: str | None = None,
        age: str | None = None,
        events: bool = False,
    ) -> Self:
        """Return the patients in a file.

        Args:
            fit_file: A fit that a report or ``fit.save`` wrote.
            data: The patients' visits so far.
            years: How long after each patient's latest measurement they are to be forecast.
            study_file: Says how to read ``data``, in place of the study that made the fit.
            subject: The column of identifiers, if it is not the study's.
            age: The column of ages, likewise.
            events: Whether to read who has had an event, if the file has the study's columns.
        """
        for ahead in years:
            if not 0 <= ahead <= MAX_YEARS:
                raise DataError(f"--years takes numbers from 0 to {MAX_YEARS}, not {ahead:g}.")
        for path in fit_file, data:
            if not path.is_file():
                raise DataError(f"There is no file {path}.")
        study = StudyFile.load(study_file) if study_file else None
        fit, notes = dc.load(fit_file), list[str]()
        reading = study.reading() if study else saved_reading(fit_file)
        reading["units"] = {name: m.unit for name, m in study.markers.items()} if study else {}
        if subject:
            reading["subject"] = subject
        if age:
            reading |= dict.fromkeys(_AGE) | {"age": age}
        events = events and fit.composition.events is not None
        try:
            history = read_patients(fit, data, reading, notes.append, events and not age)
        except DataError as error:
            if "set the option" not in str(error):
                raise
            raise DataError(f"{error} Options go in a study file, which --study names.") from None
        found = cls(fit, history, None if reading.get("causes") else reading.get("event"), notes)
        notes += found._doubts(years)
        if events and history.follow_up is None:
            notes.append(
                "No events were read from the file, so risks suppose that nobody has had one."
            )
        return found

    @property
    def whom(self) -> str:
        """Whom a forecast is for."""
        words, events = "a patient who is alive then", self.fit.composition.events
        if events is not None and any(events.terminal):
            ends = " or ".join(map(self.named, compress(events.causes, events.terminal)))
            words = f"a patient whose follow-up has not ended in {ends} by then"
        words += ", whether or not they still attend"
        treated = bool(self.fit.encoding.n_treated)
        return words + ", and whose treatment stays as it last was" * treated

    def named(self, cause: str) -> str:
        """Return a cause's name, or if it has none, words that name the study's column."""
        return unnamed_event(self.event) if cause == UNNAMED else cause

    def asked(self, years: Sequence[float]) -> pd.DataFrame:
        """Return subject and years, for each patient who has an age to count from."""
        return crossed(self._latest.dropna().index.to_frame(), years=list(dict.fromkeys(years)))

    def table(self, years: Sequence[float], level: float = 0.9) -> pd.DataFrame:
        """Return what ``fit.forecast`` does, and in a last column whom it is for."""
        found = self.fit.forecast(self.history, self.asked(years), level=level)
        return found.assign(forecast_for=self.whom)

    @cached_property
    def _latest(self) -> pd.Series:
        return latest_ages(self.history)

    def _doubts(self, years: Sequence[float]) -> Iterator[str]:
        fit, history = self.fit, self.history
        if n := history.n_subjects - history.to_long()["subject"].nunique():
            yield f"Subjects with no measurement, who get the population's forecast: {n:,}."
        if n := int(self._latest.isna().sum()):
            yield f"Of those, left out for having no age: {n:,}."
        ages = np.add.outer(self._latest.dropna().to_numpy(), np.unique(years))
        low, high = fit.encoding.age_range
        if n := int(((ages < low) | (ages > high)).sum()):
            times = f"{'ages' if history.has_ages else 'years since entry'}, {low:g} to {high:g}"
            yield f"Forecasts outside the fit's {times}: {n:,} of {ages.size:,}."
        if max(years) > fit.encoding.longest:
            yield f"Nobody in training was followed beyond year {fit.encoding.longest:g}."
        if fit.encoding.n_treated and not np.any(history.treatment):
            yield "Nobody in the file is treated."
        for name, why in misfits(fit).items():
            yield f"The fit failed its check of {name}, because {why}."
        if not fit.diagnostics.converged:
            yield "This fit did not converge."
        if fit.synthetic:
            yield "This fit was trained on synthetic data."


def read_patients(
    fit: "Fit",
    data: Path,
    reading: dict[str, Any],
    say: Callable[[str], None],
    events: bool = False,
) -> Cohort:
    """Return the columns of a file that a fit can use. It needs no outcome, nor every marker."""
    from diseasecourse.fits.history import check_history  # loads TensorFlow

    options = {key: reading[key] for key in _FORMAT if key in reading}
    if data.suffix.lower() not in WORKBOOKS + R_FILES:  # though the study's own table may be in one
        options["sheet"] = None
    results = {key: reading[key] for key in _RESULTS if reading.get(key)}
    roles = {key: reading[key] for key in ("subject", *_AGE) if reading.get(key)}
    more: dict[str, Any] = {}
    for needed, keys in (fit.encoding.n_treated, _TREATMENT), (fit.encoding.has_entry, ["entry"]):
        if needed and not reading.get(keys[0]):
            raise DataError(f"The fit needs each patient's {keys[0]}; name its column in --study.")
        more |= {key: reading.get(key) for key in keys if needed}
    categorical = [name for name in fit.covariates if name in fit.encoding.categories]
    # A fit bounds an ordinal marker by the levels it saw, and a new patient may lie beyond them.
    markers = [replace(m, bounds=None) if m.ranked else m for m in fit.markers]
    markers = [replace(m, unit=reading.get("units", {}).get(m.name)) for m in markers]

    def read() -> Cohort:
        fixed = [name for name in fit.covariates if name in reading.get("covariates", ())]
        baseline = reading.get("baseline_covariates", ())
        used = [*(marker.name for marker in markers), *fit.covariates]
        used += [name for role in roles.values() for name in names(role)]
        coded = filter(None, map(more.get, ["treatment", "event"]))  # all may be controls, or alive
        return read_cohort(
            data,
            markers=markers,
            covariates=fixed,
            baseline_covariates=[n for n in fit.covariates if n not in fixed or n in baseline],
            categorical=categorical,
            trusted=[*coded, *(name for name in reading.get("trusted", ()) if name in used)],
            **roles,
            **results,
            **more,
            **options,
        )

    def columns() -> list[str]:
        return list(read_table(data, **options).frame)

    if "subject" not in roles:
        roles["subject"] = _only("subject", columns(), data)
    if roles.keys() == {"subject"}:
        roles["age"] = _only("age", columns(), data)
    outcome = {key: reading[key] for key in _OUTCOME if events and reading.get(key)}
    if outcome and {*map(loose, outcome.values())} <= {*map(loose, columns())}:
        more |= outcome | {key: reading[key] for key in ("causes", "terminal") if key in reading}
    try:
        history = read()
    except AbsentColumns as absent:
        kept = [marker for marker in markers if marker.name not in absent.names]
        if len(kept) in (0, len(markers)):
            raise
        markers = kept
        history = read()
        for name in absent.names:
            if match := nearest(name, absent.spare):
                raise DataError(
                    f"{data} has no column for the marker {name!r}. If it is {match!r}, rename "
                    f"that column; if not, add an empty column called {name!r}."
                ) from None
            say(f"{data} has no column for {name!r}: forecast without history.")
    with about(data):
        check_history(fit.encoding, history)
    for entry in history.account.entries:
        if entry.action in ("excluded", "substituted"):
            say(f"{entry.action.capitalize()}: {entry.what} ({entry.count:,}).")
    return history


def _only(role: str, header: list[str], data: Path) -> str:
    found = columns_for(role, header)
    if len(found) != 1:
        raise DataError(
            f"{data}: The fit does not record which column gives the {role}. Name it with "
            f"--{role}, or give a study file with --study."
        )
    return found[0]
