"""Files written by each release must open in every later one. Never rewrite them.

Each file named after a model holds parameters drawn from a model's prior, and
``summaries.csv`` is what they then meant.
"""

from pathlib import Path

import pandas as pd
import pytest

import diseasecourse as dc
from diseasecourse.fits.migrations import FORMAT

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("format_*/*.npz"))


def as_released(fit, folder):
    """Formats 1 and 2 gave onsets with covariates at zero."""
    now = fit.summary()
    if str(folder).startswith(("format_1", "format_2")):
        now = now.mask(now["parameter"] == "onset", fit.summary(covariates="zero"), axis=0)
    return now


def test_there_is_a_file_in_every_format():
    assert {path.parent.name for path in FILES} == {f"format_{n + 1}" for n in range(FORMAT)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_fit_keeps_its_meaning(path):
    fit = dc.load(path)
    saved = pd.read_csv(path.with_name("summaries.csv")).query("model == @path.stem")
    assert type(fit.model).__name__ == path.stem
    assert [marker.name for marker in fit.markers] == ["log_bili", "albumin", "edema"]
    key = ["parameter", "marker", "covariate"]
    then, now = (
        table.fillna("").set_index(key)["estimate"]
        for table in (saved, as_released(fit, path.parent.name))
    )
    assert now[then.index].tolist() == pytest.approx(then.tolist())


@pytest.mark.parametrize("folder", [f"format_{n + 1}/trained" for n in range(FORMAT)])
def test_a_trained_extended_fit_keeps_its_intervals_and_forecasts(folder, tmp_path):
    """Beside each fit are the summary and the forecasts that its own release gave."""
    dc.load(HERE / folder / "fit.npz").save(tmp_path / "again.npz")
    fit = dc.load(tmp_path / "again.npz")
    then, now = pd.read_csv(HERE / folder / "summary.csv"), as_released(fit, folder)
    now = now[now["parameter"].isin(then["parameter"])]
    for column in ("estimate", "lower", "upper"):
        assert now[column].tolist() == pytest.approx(then[column].tolist(), rel=1e-4, abs=1e-6)

    then = pd.read_csv(HERE / folder / "forecast.csv")
    history = dc.datasets.pbc(treatment=True).select(then["subject"].unique()).first_visits(2)
    now = fit.forecast(history, then[["subject", "age"]].drop_duplicates(), given="measured")
    for column in ("median", "lower", "upper"):  # to within the error of importance sampling
        assert ((now[column] - then[column]).abs() < 0.2 * then["sd"]).all()
