"""The report's tables of the data and of the models. The findings have tables of their own."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from diseasecourse import evaluation as ev
from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers import order
from diseasecourse.report.answers.answer import in_years
from diseasecourse.report.answers.events import named_causes
from diseasecourse.report.choice import misfits
from diseasecourse.report.plan import NAMES
from diseasecourse.report.subtype_search import AGREEMENT
from diseasecourse.report.table import Table


def data_tables(cohort: Cohort, analysis: Analysis | None, event: str | None) -> Iterator[Table]:
    """Yield what was read, the markers, the events, and the cells that look like mistakes."""
    account = cohort.account.to_frame().sort_values("table", ascending=False, kind="stable")
    headings = {"action": "Action", "what": "What", "count": "Count"}
    yield Table(
        "account", account, "What reading the file kept, dropped and changed.", headings, "table"
    )
    markers = cohort.describe().reset_index().rename(columns={"observed": "measurements"})
    markers["scale"] = markers["marker"].map(analysis.best.scales if analysis else {})
    names = ["marker", "kind", "worsens", "measurements", "mean", "sd"]
    headings = {name: name.capitalize() for name in names} | {"sd": "Standard deviation"}
    yield Table("markers", markers, "The markers, over all visits.", headings)
    if (follow_up := cohort.follow_up) is not None:
        unknown = follow_up["end"].isna()
        ends = named_causes(cohort, event).fillna("no event").mask(unknown, "not known")
        counts = ends.value_counts().rename_axis("event").reset_index(name="patients")
        headings = {"event": "Event", "patients": "Patients"}
        yield Table("events", counts, "How many patients had each event.", headings)
    if analysis and len(cells := analysis.suspects):
        caption = (
            "Values that lie so far from the patient's others that the model set them aside. Check "
            "each against its source. If a marker's are real, list it under trusted in the study "
            "file. Rows are those of the data file."
        )
        cells = cells.assign(row=cohort.file_rows(cells)).sort_values("row")
        cells = cells[["subject", "row", "age", "marker", "value"]]
        headings = {name: name.capitalize() for name in ("subject", "row", "marker", "value")}
        yield Table("suspect_cells", cells, caption, headings, exact=True)


def model_tables(analysis: Analysis) -> Iterator[Table]:
    """Yield how each model fared, in its checks, with subtypes, and on held-out patients."""
    fits = analysis.fits | {analysis.chosen: analysis.best}
    errors, chosen = analysis.contest.errors(), NAMES[analysis.chosen]
    rows = [
        {
            "model": NAMES[key],
            "chosen": key == analysis.chosen,
            "converged": fit.diagnostics.converged,
            "parameters": fit.n_parameters,
            "clock": fit.clock,
            "markers that failed": listing(misfits(fit)),
            "error": errors.get(NAMES[key], np.nan) / errors.get(chosen, np.nan),
        }
        for key, fit in fits.items()
    ]
    caption = (
        "The models. Clock says whether age or the time since entry was found to drive the "
        "disease. Error is that of held-out forecasts, as a multiple of the chosen model's. A "
        "model that lost on its checks was not tested further."
    )
    yield Table("models", pd.DataFrame(rows), caption)

    checks = pd.concat(fit.checks.assign(model=NAMES[key]) for key, fit in fits.items())
    failed = checks.query("not passed and check != 'wild'")[["model", "message"]]
    caption = "The checks that failed. In these messages, an onset is a marker's halfway time."
    yield Table("checks", failed, caption, by="model")
    if analysis.search:
        table = analysis.search.table.rename(columns={"n_subtypes": "subtypes", "bic": "BIC"})
        caption = (
            "The search for subtypes. A number of them is chosen if it has the lowest Bayesian "
            "information criterion (BIC), and its subtypes are distinct groups and not slices of a "
            "continuum. If a quick screen finds some, the extended model and the chosen one must "
            "both find them too, and class patients as the screen did. Agreement is the adjusted "
            f"Rand index, which must reach {AGREEMENT}."
        )
        columns = ["model", "subtypes", "BIC", "distinct", "agreement", "chosen"]
        yield Table("subtype_choice", table.filter(columns), caption, by="model")
    if analysis.contest.cells:
        scores = ev.score(pd.concat(analysis.contest.cells.values(), ignore_index=True))
        table = scores.pivot(index="marker", columns="method", values="mae")
        table = table.loc[scores["marker"].unique(), scores["method"].unique()].reset_index()
        caption = "Each method's mean absolute error, on the same held-out measurements."
        yield Table("accuracy", table, caption)
    yield from _risks(analysis)


def files_only(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Return the tables that are too long for the page, by name."""
    fit, cohort = analysis.best, analysis.cohort.trusting()
    parameters = fit.summary()
    if fit.covariance is not None:  # a time that the page withholds is withheld here too
        unplaced = order.measure(fit).query("estimate.isna()")["marker"]
        rows = parameters["parameter"].eq("onset") & parameters["marker"].isin(unplaced)
        rows &= parameters["reason"] == ""
        parameters.loc[rows, ["estimate", "se", "lower", "upper"]] = np.nan
        parameters.loc[rows, "reason"] = "The data cannot place it within the times seen."
    tables = {"parameters": parameters}
    if fit.composition.subtypes:
        tables["subtypes"] = fit.subtypes(cohort).add_prefix("subtype_").reset_index()
    if meff := analysis.fits.get("meff"):
        factors = meff.factors(cohort.select(cohort.to_long()["subject"].unique()))
        tables["factors"] = factors.reset_index(allow_duplicates=True)
        tables["loadings"] = meff.loadings().reset_index(allow_duplicates=True)
    return tables


def _risks(analysis: Analysis) -> Iterator[Table]:
    contest, years = analysis.contest, analysis.years
    folds = contest.fits.get(NAMES[analysis.chosen])
    if not folds or analysis.best.composition.events is None:
        return
    with suppress(DataError):  # some fold may have no event to learn from
        risks = ev.risk_folds(folds, contest.cohort, history=contest.history, years=[years])
        scores = ev.score_risks(risks).rename(columns={"auc": "AUC"})
        caption = (
            f"The chosen model's risks of each event within {in_years(years)}, for held-out "
            "patients. Expected is their mean, and observed the share who had it. AUC is the "
            "chance that a patient who had the event was given a higher risk than one who did not."
        )
        yield Table("risks", scores[["cause", "events", "expected", "observed", "AUC"]], caption)
