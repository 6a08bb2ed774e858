"""Putting the guesses together, into a study file that is known to load."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from diseasecourse.cohort.validation import names
from diseasecourse.data.dates import DAYS_A_YEAR
from diseasecourse.errors import DataError, about
from diseasecourse.paths import expanded
from diseasecourse.report.columns import columns_for
from diseasecourse.report.drafting.ages import date_columns, dates_by_form, guess_ages
from diseasecourse.report.drafting.guess import Guess, written
from diseasecourse.report.drafting.markers import guess_markers
from diseasecourse.report.drafting.outcome import guess_entry, guess_follow_up, guess_treatment
from diseasecourse.report.drafting.visits import Visits, read_visits
from diseasecourse.report.files import seen_from
from diseasecourse.report.study import StudyFile

_ADVICE = [
    "# Each worsens is only the way that the column drifts. Correct it, and add",
    "# what you know, as in {worsens: down, bounds: [0, 30], modality: cognition}",
]


def write_draft(
    data: Path, target: Path, subject: str | None = None, time: str | None = None, **options: Any
) -> str:
    """Write a new study file for a table, and return its text. ``options`` go to ``read_table``.

    A guess that the table contradicts is left out, with the reason. If the table cannot be read
    even without it, nothing is written.
    """
    if target.exists():
        raise DataError(f"{target} already exists; rename it, or choose another --out.")
    visits = read_visits(data, subject, options)
    with about(data):
        guesses, markers = _guesses(visits, time, options)
    _try(expanded(data).absolute(), guesses, markers)
    text = _text(seen_from(target.parent, expanded(data)), guesses, markers)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise DataError(f"Cannot write {target}: {error.strerror}.") from None
    return text


def _guesses(
    visits: Visits, time: str | None, options: dict[str, Any]
) -> tuple[list[Guess], list[Guess]]:
    """Return the guesses at everything but the markers, and those at the markers."""
    frame, shape = visits.frame, visits.shape
    no_marker = DataError(
        f"No column of numbers changes between the visits of one {visits.ids.name!r}, so there is "
        "no marker. The table needs a row a visit or a result, or columns such as MMSE_1 and "
        "MMSE_2. If another column identifies the subjects, name it with --subject."
    )
    if not visits.varying:
        raise no_marker
    ages = guess_ages(visits, time)
    found = guess_entry(visits, ages.settings), guess_follow_up(visits, ages.settings)
    outcomes = list(filter(None, [*found, guess_treatment(visits)]))
    used = {*ages.settings.values(), *(name for guess in outcomes for name in guess.columns)}
    candidates = [name for name in visits.varying if name not in used]
    markers = guess_markers(visits, candidates, _order(visits, ages, candidates))
    if not markers:
        raise no_marker
    if "visit_date" in ages.settings:
        dates = dates_by_form(visits, ages.settings["visit_date"], list(markers))
        ages.settings, used = {**ages.settings, "visit_date": dates}, used | set(names(dates))
        if spare := [name for name in date_columns(visits, visits.varying) if name not in used]:
            ages = ages.doubting(f"CHECK whether some markers are dated by {written(spare)}")

    unused = [name for name in frame if name not in used and name not in markers]
    odd = [word for name in markers for word in visits.odd_words.get(name, ())]
    missing = list(dict.fromkeys([*options.get("missing", ()), *odd[:10]]))
    layout = {key: getattr(shape, key) for key in ("numbered", "result_name", "result_value")}
    guesses = [
        Guess({key: value for key, value in options.items() if key != "missing"}),
        Guess({"subject": visits.ids.name} | {key: name for key, name in layout.items() if name}),
        ages,
        *outcomes,
        *_covariates(visits, unused),
        Guess({"missing": missing}, "codes for a missing value, such as -999"),
    ]
    return guesses, list(markers.values())


def _order(visits: Visits, ages: Guess, markers: list[str]) -> pd.Series:
    """Return numbers that put each subject's rows in order of time."""
    time = next(ages.settings[k] for k in ("age", "elapsed", "visit_date") if k in ages.settings)
    if visits.frame[time].dtype == object:
        return visits.ids.groupby(visits.ids).cumcount().astype(float)
    if visits.frame[time].dtype.kind == "M":
        dates = visits.frame[names(dates_by_form(visits, time, markers or [time]))]
        return (dates.min(axis=1) - dates.min().min()).dt.days / DAYS_A_YEAR
    return visits.frame[time]


def _covariates(visits: Visits, unused: list[str]) -> list[Guess]:
    # Any other fixed column may be an outcome, which would give the future away.
    taken = columns_for("demographic", unused)
    fixed = [name for name in unused if name in visits.fixed and name not in taken]
    fixed = [name for name in fixed if not columns_for("bookkeeping", [name])]
    others = [name for name in unused if name not in taken and name not in fixed]
    steady, changing = ([n for n in taken if (n in visits.varying) == way] for way in (False, True))
    guesses = [Guess({"covariates": steady}, columns=steady)]
    if changing:
        guesses.append(Guess({"baseline_covariates": changing}, columns=changing))
    if fixed:
        advice = "Also fixed for a subject. Add those known at entry"
        guesses.append(Guess({}, f"{advice}: {written(fixed)}"))
    return [*guesses, Guess({}, f"Not used: {written(others)}" if others else "")]


def _try(data: Path, guesses: list[Guess], markers: list[Guess]) -> None:
    """Load the draft, leaving out each guess that a refusal names, until it loads."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, "draft.yml")
        while True:
            trial.write_text(_text(str(data), guesses, markers), encoding="utf-8")
            try:
                StudyFile.load(trial).read()
                return
            except DataError as error:
                fault = str(error).removeprefix(f"{data}: ").removeprefix(f"{trial}: ")
                sound = [marker for marker in markers if not marker.fault]
                for guess in guesses + (sound if len(sound) > 1 else []):
                    about_it = tuple(
                        f"Column {prefix + name!r}"
                        for name in guess.columns
                        for prefix in ("", "age from ")
                    )
                    if fault.startswith(about_it) and not guess.fault:
                        guess.fault = fault
                        break
                else:
                    raise DataError(f"{data}: {fault}") from None


def _text(data: str, guesses: list[Guess], markers: list[Guess]) -> str:
    lines = [
        "# A draft. Check every line, then run: diseasecourse report THIS_FILE",
        f"data: {written(data)}",
        *(line for guess in guesses for line in guess.lines()),
        *_ADVICE,
        "markers:",
        *(line for marker in markers for line in marker.lines("  ")),
    ]
    return "\n".join(lines) + "\n"
