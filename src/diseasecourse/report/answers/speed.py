"""How fast do the markers change?"""

from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import (
    NO_INTERVALS,
    Answer,
    by_marker,
    declined,
    size,
    some,
    span,
    with_intervals,
)
from diseasecourse.report.table import Table

QUESTION = "How fast do they change?"


def answer(analysis: Analysis) -> Answer:
    """Return each marker's mean change a year after entry."""
    fit, years, cohort = analysis.best, analysis.years, analysis.sound
    if fit.covariance is None:
        return Answer(QUESTION, [NO_INTERVALS])
    courses = analysis.group.courses()
    table = by_marker(fit, courses.weighted([-1 / years, 0, 1 / years]))
    table = with_intervals(table, fit.n_subjects)

    spreads = cohort.describe()["sd"]
    clear = table[table["clear"]]
    fastest = clear.loc[(clear["estimate"].abs() / clear["marker"].map(spreads)).nlargest(3).index]
    changes = [
        f"{row.marker} {'rises' if row.estimate > 0 else 'falls'} by "
        + size(row, f"{cohort.marker(row.marker).unit or ''} a year".strip())
        for row in fastest.itertuples()
    ]
    sentences = [f"In the {span(years)} after entry, {listing(changes)}."] * bool(changes)
    if len(clear) > len(fastest):
        sentences.append("Those change the most, for how much patients differ in them.")
    if len(flat := table.loc[~table["clear"] & (table["reason"] == ""), "marker"]):
        sentences.append(f"On average over all who entered, {some(flat)} showed no clear change.")
    caption = (
        f"The average over all who entered{', without treatment' * bool(fit.encoding.n_treated)}, "
        "as if nobody died or dropped out. Clear changes are in bold."
    )
    if any(marker.kind == "binary" for marker in fit.markers):
        caption += " The average of a yes-or-no marker is the share of patients with a yes."
    if logged := [name for name, scale in fit.scales.items() if scale == "log"]:
        caption += f" For {some(logged)} the average is a geometric mean."
    headings = {"marker": "Marker", "estimate": "Change a year"}
    paragraph = " ".join([*sentences, *declined(table)])
    return Answer(QUESTION, [paragraph], Table("change", table, caption, headings))
