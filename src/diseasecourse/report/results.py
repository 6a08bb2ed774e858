"""An analysis as tidy tables: what the report shows, and saves as CSV."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse import evaluation as ev
from diseasecourse.cohort import Cohort
from diseasecourse.cohort.trends import trends
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.plan import NAMES


def tabulate(cohort: Cohort, analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Return the tables by name. One that the data cannot give is absent."""
    described = cohort.describe().reset_index()
    tables = {
        "account": cohort.account.to_frame(),
        "markers": described.merge(trends(cohort).drop(columns="worsens"), on="marker"),
    }
    fits: dict[str, Any] = analysis.fits
    if analysis.tested is None or not fits:
        return tables
    tables["convergence"] = pd.DataFrame(
        [
            (name, f.n_subjects, f.n_parameters, f.diagnostics.iterations, f.diagnostics.converged)
            for name, f in fits.items()
        ],
        columns=["model", "subjects", "parameters", "steps", "converged"],
    )
    tables["convergence"]["clock"] = [fit.clock for fit in fits.values()]
    scales = {name: scale for fit in fits.values() for name, scale in fit.scales.items()}
    tables["markers"]["scale"] = tables["markers"]["marker"].map(scales)
    tables["parameters"] = _by_model({name: fit.summary() for name, fit in fits.items()})
    measured = analysis.tested.to_long()
    tables["self_checks"] = _by_model({name: fit.checks for name, fit in fits.items()})
    tables["checks"] = _by_model(
        {name: compare_spread(measured, drawn) for name, drawn in analysis.replicates.items()}
    )
    # The extended model's onsets describe only a part of each trajectory.
    if ordered := {name: fit for name, fit in fits.items() if name != NAMES["extended"]}:
        columns = ["marker", "onset", "lower", "upper", "rate", "extrapolated", "since", "reason"]
        tables["ordering"] = _by_model(
            {name: fit.ordering().reindex(columns=columns) for name, fit in ordered.items()}
        )
        effects = tables["parameters"].query("parameter == 'onset_effect'")
        effects = effects[effects["model"].isin(list(ordered))]
        if len(effects):
            columns = ["model", "covariate", "marker", "estimate", "lower", "upper", "reason"]
            tables["effects"] = effects.reindex(columns=columns).reset_index(drop=True)
    if analysis.factors is not None:
        tables["loadings"] = fits[NAMES["meff"]].loadings().reset_index(allow_duplicates=True)
        tables["factors"] = analysis.factors.reset_index(allow_duplicates=True)
    if analysis.subtype_choice is not None:
        tables["subtype_choice"] = analysis.subtype_choice
    if analysis.subtyped is not None:
        tables["subtype_ordering"] = analysis.subtyped.ordering()
        chances = analysis.subtyped.subtypes(cohort.trusting())
        tables["subtypes"] = chances.add_prefix("subtype_").reset_index()
    if analysis.cells is not None:
        tables["accuracy"] = ev.score(analysis.cells).drop(columns="crps")
        if len(contests := head_to_head(analysis.cells)):
            tables["comparison"] = contests
    return tables


def compare_spread(measured: pd.DataFrame, replicates: pd.DataFrame) -> pd.DataFrame:
    """Return marker, spread and movement: each the simulations' mean over the measured value.

    Spread is the standard deviation of all measurements, and movement the mean absolute change
    from a subject's one measurement to the next. Both frames must be in order of age.
    """

    def statistics(cells: pd.DataFrame) -> pd.DataFrame:
        cells = cells.reset_index(drop=True)
        moves = cells.groupby(["draw", "marker", "subject"])["value"].diff().abs()
        by_draw = cells.assign(move=moves).groupby(["marker", "draw"], sort=False)
        table = by_draw.agg(spread=("value", "std"), movement=("move", "mean"))
        return table.groupby("marker", sort=False).mean()

    simulated = statistics(replicates)
    return (simulated / statistics(measured.assign(draw=0)).loc[simulated.index]).reset_index()


def head_to_head(cells: pd.DataFrame) -> pd.DataFrame:
    """Return, for each marker, the best model beside the best baseline on the same measurements.

    ``advantage`` is the baseline's mean absolute error minus the model's, between ``lower`` and
    ``upper``. ``winner`` is ``"model"``, ``"baseline"``, or ``"unclear"`` if those straddle zero.
    """
    rows = []
    for marker, part in cells.groupby("marker", sort=False):
        errors = ev.score(part, by=["method"]).set_index("method")["mae"]
        is_model = errors.index.isin(list(NAMES.values()))
        if is_model.all() or not is_model.any():
            continue
        model, baseline = errors[is_model].idxmin(), errors[~is_model].idxmin()
        pair = part[part["method"].isin([model, baseline])]
        gap = ev.paired_differences(pair, model, by=["marker"]).iloc[0]
        winner = np.select([gap["lower"] > 0, gap["upper"] < 0], ["model", "baseline"], "unclear")
        interval = gap[["difference", "lower", "upper"]]
        rows.append([marker, model, baseline, *interval, str(winner)])
    columns = ["marker", "model", "baseline", "advantage", "lower", "upper", "winner"]
    return pd.DataFrame(rows, columns=columns)


def _by_model(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)
