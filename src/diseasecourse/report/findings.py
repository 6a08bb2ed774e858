"""The report's conclusions in plain sentences, each computed from its tables."""

from collections.abc import Iterator, Mapping

import pandas as pd

from diseasecourse.book.display import written
from diseasecourse.markup import listing

Tables = Mapping[str, pd.DataFrame]

MISFIT = 1.33  # a simulated statistic this many times too large or too small is pointed out
POOR_COVERAGE = 0.8  # for a 90% interval


def conclusions(tables: Tables) -> Iterator[str]:
    """Yield what was found on forecasts, ordering, covariates, subtypes and treatment."""
    if "comparison" in tables:
        for winner, sentence in [
            ("baseline", "A baseline wins on {}: prefer it to the models for those forecasts."),
            ("model", "A model forecasts {} better than every baseline."),
            ("unclear", "No model clearly beats the best baseline on {}."),
        ]:
            rows = tables["comparison"][tables["comparison"]["winner"] == winner]
            names = rows["marker"]
            if winner != "unclear":
                names = names + " (" + rows[winner] + ")"
            if len(rows):
                yield sentence.format(_some(names))
    if "convergence" in tables:
        fits = tables["convergence"]
        if len(names := fits.loc[fits["clock"] == "entry", "model"]):
            yield f"{_some(names)}: the disease follows the time since entry, rather than age."
    if "ordering" in tables:
        for model, rows in tables["ordering"].dropna(subset="onset").groupby("model", sort=False):
            if len(rows) > 1:
                first, last = rows.iloc[0], rows.iloc[-1]
                unit, form = ("age", ".0f") if first["since"] == "birth" else ("year", ".1f")
                yield (
                    f"{model}: the estimated onsets run from {first['marker']}, at {unit} "
                    f"{written(first['onset'], form)}, to {last['marker']}, at "
                    f"{written(last['onset'], form)}{', counted from entry' * (unit == 'year')}."
                )
    if "effects" in tables:
        for model, rows in tables["effects"].dropna(subset="lower").groupby("model", sort=False):
            clear = rows.loc[(rows["lower"] > 0) | (rows["upper"] < 0), "covariate"].unique()
            yield (
                f"{model}: at least one onset is associated with {_some(pd.Series(clear))}."
                if len(clear)
                else f"{model}: no covariate is clearly associated with onset."
            )
    if "subtypes" in tables:
        shares = tables["subtypes"].filter(like="subtype_").mean()
        sizes = listing(f"{share:.0%}" for share in shares)
        yield f"There are {len(shares)} distinct subtypes, with {sizes} of the subjects."
    elif "subtype_choice" in tables:
        yield "No distinct subtypes were found."
    if "lower" in tables.get("parameters", ()):
        rows = tables["parameters"].query("parameter == 'slowing'").dropna(subset="lower")
        for row in rows.itertuples():
            verdict = (
                "slows"
                if row.lower > 0
                else "hastens"
                if row.upper < 0
                else "does not clearly slow"
            )
            share, low, high = (written(x, ".0%") for x in (row.estimate, row.lower, row.upper))
            yield (
                f"{row.model}: treatment {verdict} the disease, with a slowing of {share} (95% "
                f"interval {low} to {high}). That is its effect only if it was given at random."
            )


def doubts(tables: Tables, cells: pd.DataFrame | None) -> Iterator[str]:
    """Yield the reasons to distrust a fit."""
    if "convergence" not in tables:
        return
    for fit in tables["convergence"].itertuples():
        if not fit.converged:
            yield f"{fit.model} did not converge: do not rely on its estimates."
        if fit.subjects < fit.parameters:
            yield (
                f"{fit.model} has {fit.parameters:,} parameters for {fit.subjects:,} subjects. "
                "The data cannot support so many, and its priors shape the result."
            )
    failed = tables["self_checks"].query("not passed")
    for message, models in failed.groupby("message", sort=False)["model"]:
        yield f"{_some(models)}: {message}"
    checks = tables["checks"]
    ratios = checks[["spread", "movement"]]
    misfit = checks[((ratios > MISFIT) | (ratios < 1 / MISFIT)).any(axis=1)]
    yield from _each(misfit, "{}: its simulations do not resemble the measured {}.")
    if "ordering" in tables:
        yield from _each(
            tables["ordering"].query("extrapolated"),
            "{}: the onset of {} lies outside the times seen, so the data only hint at it.",
        )
    if cells is not None:
        scores = tables["accuracy"].rename(columns={"method": "model"})
        narrow = scores["model"].isin(checks["model"]) & (scores["coverage"] < POOR_COVERAGE)
        yield from _each(scores[narrow], "{}: its forecast intervals for {} are too narrow.")
        for method in cells.loc[~cells["converged"], "method"].unique():
            yield f"{method} did not converge in every fold of the cross-validation."


def _each(rows: pd.DataFrame, sentence: str) -> Iterator[str]:
    for model, names in rows.groupby("model", sort=False)["marker"]:
        yield sentence.format(model, _some(names))


def _some(names: pd.Series, most: int = 10) -> str:
    others = [f"{len(names) - most} more"] if len(names) > most else []
    return listing([*names.iloc[:most], *others])
