"""A page with a part for each patient: their history, forecast, stage, subtype and risks."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any
from xml.etree.ElementTree import tostring

import numpy as np
import pandas as pd

from diseasecourse.book.display import written
from diseasecourse.cohort import Marker
from diseasecourse.errors import DataError
from diseasecourse.markup import listing
from diseasecourse.plots.layout import time_label
from diseasecourse.plots.svg import Panel
from diseasecourse.plots.theme import PALETTE
from diseasecourse.report.answers.answer import in_years
from diseasecourse.report.answers.events import MIN_EVENTS, named_causes
from diseasecourse.report.forecast import Patients
from diseasecourse.report.page import document
from diseasecourse.report.table import Table, ranged

MAX_PANELS = 10_000  # patients times markers
_GRID = 9  # times at which a forecast is drawn, besides those asked for


def patients_page(patients: Patients, years: Sequence[float], level: float) -> str:
    """Return the page, with forecasts for so many years after each one's latest measurement."""
    fit, history = patients.fit, patients.history
    if history.n_subjects * len(fit.markers) > MAX_PANELS:
        raise DataError(
            f"A page holds at most {MAX_PANELS // len(fit.markers):,} patients with these markers, "
            f"and there are {history.n_subjects:,}. Split the file, or write a table instead."
        )
    years = sorted(set(years))
    grid = np.union1d(np.linspace(0, years[-1], _GRID), years)
    forecasts = fit.forecast(history, patients.asked(list(grid)), level=level)
    measured, facts = history.to_long().groupby("subject"), _Facts(patients, years, level)
    parts = [
        "<h1>Forecasts for your patients</h1>",
        *(f"<p>{escape(text)}</p>" for text in _preamble(patients, level)),
    ]
    for subject, rows in forecasts.groupby("subject", sort=False):
        own = measured.get_group(subject) if subject in measured.groups else measured.head(0)
        panels = "".join(_panel(marker, rows, own, time_label(history)) for marker in fit.markers)
        terms = "".join(
            f"<dt>{term}</dt><dd>{escape(text)}</dd>" for term, text in facts.of(subject, own)
        )
        parts.append(
            f'<section class="patient"><h2>Patient {escape(str(subject))}</h2><dl>{terms}</dl>'
            f'<figure><div class="panels">{panels}</div><figcaption>Dots are measurements. The '
            f"line is the forecast, and the band is its {100 * level:g}% interval."
            f"{' The model was trained on synthetic data.' * fit.synthetic}</figcaption></figure>"
            f"{_numbers(fit, rows[rows['years'].isin(years)], level).html()}</section>"
        )
    return document("Forecasts for your patients", parts)


class _Facts:
    """What the fit says of each patient at their latest measurement, besides forecasts."""

    def __init__(self, patients: Patients, years: Sequence[float], level: float) -> None:
        fit, history = patients.fit, patients.history
        self._patients, model = patients, fit.composition
        self._stages = fit.stage(history, level) if model.worsening.any() else None
        self._subtypes = fit.subtypes(history) if model.subtypes else None
        self._events = named_causes(history, patients.event).dropna()
        ahead = [one for one in years if 0 < one <= fit.encoding.longest]
        outcome = fit.encoding.outcome
        self._risks, self._counts = None, dict(zip(outcome.causes, outcome.counts, strict=False))
        if model.events and ahead:
            self._risks = fit.risk(history, ahead).set_index("subject").sort_index(kind="stable")

    def of(self, subject: Any, measured: pd.DataFrame) -> Iterator[tuple[str, str]]:
        """Yield a heading and a sentence for each."""
        if measured.empty:
            yield "History", "Nothing was measured, so this is the forecast for anyone like them."
            return
        history, n = self._patients.history, measured["age"].nunique()
        when = "at age {:.1f}" if history.has_ages else "{:.1f} years after entry"
        visits = "One visit," if n == 1 else f"{n} visits, of which the latest was"
        yield "History", f"{visits} {when.format(measured['age'].max())}."
        if self._stages is not None:
            yield "Stage", self._stage(self._stages.loc[subject])
        if self._subtypes is not None:
            chances = self._subtypes.loc[subject].sort_values(ascending=False).items()
            said = listing(f"{_chance(chance)} for subtype {k}" for k, chance in chances)
            yield "Subtype", f"The chances are {said}."
        if subject in self._events.index:
            yield "Risks", f"The file records {self._events[subject]}, so no risk is given."
        elif self._risks is not None:
            for cause, rows in self._risks.loc[[subject]].groupby("cause", sort=False):
                said = listing(
                    f"{_chance(r.risk)} within {in_years(r.years)}" for r in rows.itertuples()
                )
                name = self._patients.named(str(cause))
                rivals = " or ".join(
                    other for other in self._risks["cause"].unique() if other != cause
                )
                heading = f"Risk of {name}" + f", before {rivals}" * bool(rivals)
                if self._counts.get(cause, MIN_EVENTS) < MIN_EVENTS:
                    said = "too few patients in training had it to tell"
                yield escape(heading), f"{said.capitalize()}."

    def _stage(self, row: pd.Series) -> str:
        fit = self._patients.fit
        years = row[["stage", "lower", "upper"]].to_numpy() - fit.entry_stage
        way = "further along than" if years[0] >= 0 else "less advanced than"
        years = years if years[0] >= 0 else -years
        whom = "on entering the study"
        if fit.encoding.clock == "plain":
            whom = f"at age {fit.encoding.age_centre:.0f}"
        text = f"The disease is {ranged(years, ' years')} {way} in a typical patient {whom}."
        if row["pace_upper"] - row["pace_lower"] > 0.1:  # in MEFF, patients' own paces do not vary
            pace = ranged(row[["pace", "pace_lower", "pace_upper"]], " times")
            usual = (
                "pace midway between the subtypes'" if fit.composition.subtypes else "typical pace"
            )
            text += f" It is moving at {pace} the {usual}."
        return text


def _preamble(patients: Patients, level: float) -> Iterator[str]:
    fit = patients.fit
    yield (
        f"These forecasts are for {patients.whom}. They come from a model of {fit.n_subjects:,} "
        f"{'synthetic ' * fit.synthetic}patients, and hold only for people like them."
    )
    yield (
        f"Years count from each patient's latest measurement. Numbers in brackets are "
        f"{100 * level:g}% intervals, so the truth should lie inside that share of them. This is "
        "research software and no medical device, and the page is as confidential as the patients' "
        "records."
    )
    yield from patients.notes


def _panel(marker: Marker, forecasts: pd.DataFrame, measured: pd.DataFrame, time: str) -> str:
    curve, points = (rows[rows["marker"] == marker.name] for rows in (forecasts, measured))
    levels = {level: _value(marker, level) for level in marker.levels or ()}
    panel = Panel(_title(marker), time, curve, points, levels if len(levels) <= 8 else None)
    panel.forecast(panel.svg, curve, PALETTE[0])
    for point in points.itertuples():
        panel.dot(panel.svg, point.age, point.value)
    return tostring(panel.svg, encoding="unicode", method="html")


def _numbers(fit: Any, rows: pd.DataFrame, level: float) -> Table:
    cells: dict[str, dict[str, str]] = {}
    by_name = {scale.marker.name: scale.marker for scale in fit.encoding.markers}
    whole = {
        s.marker.name: s.step > 0 and s.step % 1 == s.origin % 1 == 0 for s in fit.encoding.markers
    }
    for row in rows.itertuples():
        marker, numbers = by_name[row.marker], (row.median, row.lower, row.upper)
        text = ranged(numbers)
        if marker.ranked:
            text = "{} ({} to {})".format(*(_value(marker, number) for number in numbers))
        elif whole[row.marker]:
            text = "{} ({} to {})".format(*(written(number, ",.0f") for number in numbers))
        cells.setdefault(row.marker, {"Marker": _title(marker)})[f"In {in_years(row.years)}"] = text
    caption = f"The forecast of each marker, with its {100 * level:g}% interval."
    return Table("forecasts", pd.DataFrame(list(cells.values())), caption, most=len(cells))


def _title(marker: Marker) -> str:
    return f"{marker.name} ({marker.unit})" if marker.unit else marker.name


def _value(marker: Marker, value: float) -> str:
    return str(marker.named(value)) if marker.labels else f"{value:g}"


def _chance(share: float) -> str:
    return "under 1%" if share < 0.005 else "over 99%" if share > 0.995 else f"{share:.0%}"
