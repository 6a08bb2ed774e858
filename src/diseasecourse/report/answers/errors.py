"""How wrong are forecasts likely to be?"""

import pandas as pd

from diseasecourse import evaluation as ev
from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import ALPHA, Answer, size, some, with_intervals
from diseasecourse.report.plan import NAMES
from diseasecourse.report.table import Table

QUESTION = "How wrong are forecasts likely to be?"
_RIVALS = {
    "Last value": "repeating the last value",
    "Mixed model": "a straight line for each patient",
    "Gradient boosting": "a general machine-learning method",
}
_POOR_COVERAGE = 80  # per cent, for a 90% interval


def answer(analysis: Analysis) -> Answer:
    """Return the chosen model's held-out errors, and how they compare with simpler methods'."""
    contest, name, fit = analysis.contest, NAMES[analysis.chosen], analysis.best
    if name not in contest.cells:
        why = "the model could not be fitted with some of the patients held out"
        return Answer(QUESTION, [f"The data cannot answer this, because {why}."])
    cells = contest.cells[name]
    scores = ev.score(cells, ["marker"]).rename(columns={"mae": "estimate", "se": "error"})
    names = [marker.name for marker in fit.markers]
    scores = scores.sort_values("marker", key=lambda column: column.map(names.index))
    scores = scores.assign(held_percent=100 * scores["coverage"], reason="")
    table = with_intervals(
        scores[["marker", "held_percent", "estimate", "error", "reason"]],
        cells["subject"].nunique(),
    )
    table = table.assign(lower=table["lower"].clip(0)).drop(columns="clear")
    units = {marker.name: marker.unit for marker in fit.markers}
    numbers = [marker.name for marker in fit.markers if not marker.ranked] or list(units)
    examples = table[table["marker"].isin(numbers)].dropna().query("estimate > 0").head(3)
    misses = [f"{row.marker} by {size(row, units[row.marker])}" for row in examples.itertuples()]
    seen = "first visit" if contest.history == 1 else "first two visits"
    paragraph = (
        f"The model was given the {seen} of patients whom it had not been trained on, and forecast "
        f"their later ones, which came {cells['horizon'].mean():.1f} years later on average."
    ) + f" On average it missed {listing(misses)}." * bool(misses)
    if len(narrow := table.loc[table["held_percent"] < _POOR_COVERAGE, "marker"]):
        paragraph += f" Its 90% intervals are too narrow for {some(narrow)}."
    rivals = {rival: contest.cells[rival] for rival in _RIVALS if rival in contest.cells}
    caption = (
        "The average size of a miss, and the percentage of later measurements that lay inside the "
        "forecast's 90% interval."
    )
    if any(marker.ranked for marker in fit.markers):
        caption += " A rating's interval takes in whole levels, so it holds more."
    headings = {"marker": "Marker", "estimate": "Average miss", "held_percent": "Inside, in %"}
    paragraphs = [paragraph, verdict(cells, rivals)]
    return Answer(QUESTION, paragraphs, Table("forecast_errors", table, caption, headings))


def verdict(ours: pd.DataFrame, rivals: dict[str, pd.DataFrame]) -> str:
    """Return for which markers the model clearly beats every rival, or clearly loses to one."""
    if not rivals:
        return ""
    name, level = ours["method"].iloc[0], 1 - ALPHA / (ours["marker"].nunique() * len(rivals))
    cells = pd.concat([ours, *rivals.values()], ignore_index=True)
    gaps = ev.paired_differences(cells, name, by=["marker"], level=level)
    wins = (gaps["lower"] > 0).groupby(gaps["marker"], sort=False).all()
    losses = gaps[gaps["upper"] < 0].sort_values("difference").drop_duplicates("marker")
    sentences = [f"It was compared with {listing(_RIVALS[rival] for rival in rivals)}."]
    if wins.any():
        sentences.append(f"It clearly beat all of them for {some(wins.index[wins])}.")
    for rival, rows in losses.groupby("method", sort=False):
        gains = (
            f"{r.marker} ({1 - r.loss / r.reference_loss:.0%} less)" for r in rows.itertuples()
        )
        sentences.append(f"{_RIVALS[str(rival)].capitalize()} missed by less for {some(gains)}.")
    if losses.empty:
        sentences.append("None of them clearly beat it for any marker.")
    return " ".join(sentences)
