import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import diseasecourse as dc
from diseasecourse import evaluation as ev


class Spy:
    """Records all that a method is shown, and answers in reverse order."""

    def __init__(self):
        self.fits, self.histories = [], []

    def fit(self, cohort, **options):
        self.fits.append((cohort, options))
        self.inner = ev.LastValue().fit(cohort)
        return self

    def forecast(self, history, at, level):
        assert list(at) == ["subject", "age"]
        self.histories.append(history)
        return self.inner.forecast(history, at, level)[::-1]


def test_a_method_is_shown_nothing_it_should_not_see(frame, cohort):
    spy, fold = Spy(), ev.make_folds(cohort, 5, validation=True)[0]
    ev.cross_validate(
        {"spy": spy},
        cohort,
        folds=[fold],
        history=[0, 2],
        markers=["a"],
        seed=4,
        fit_options={"spy": {"restarts": 3}},
    )
    ((training, options),) = spy.fits
    assert set(training.subject_ids % 5) == set(training.to_frame()["subject"] % 5) == {2, 3, 4}
    assert training.marker_names == ["a", "b"]
    assert set(options.pop("validation").subject_ids % 5) == {1}
    assert options == {"seed": 4, "restarts": 3}
    for n, history in zip([0, 2], spy.histories, strict=True):
        allowed = frame[frame["subject"] % 5 == 0].groupby("subject").head(n)
        expected = allowed[["subject", "age", "a", "sex", "dose"]].reset_index(drop=True)
        assert_frame_equal(history.to_frame(), expected)
        assert history.follow_up is None
        assert (list(history.subjects), list(history.visits)) == ([], ["subject", "age"])


def test_a_test_subjects_future_cannot_change_any_forecast(frame, build, cohort):
    models = {
        **ev.paper_baselines({"sex": "sex"}),
        "Last value": ev.LastValue(),
        "Boosting": ev.GradientBoosting(n_trees=10),
    }
    held_out = frame["subject"] % 5 == 0
    changed = frame.copy()
    changed.loc[held_out & (frame.index % 5 >= 2), ["a", "b"]] += 1000
    changed.loc[held_out, ["end", "event", "outcome"]] = 110, 1, -1
    changed.loc[frame["subject"] == 5, ["a", "dose"]] *= 50  # nor can another test subject
    before, after = (
        ev.cross_validate(models, data, folds=ev.make_folds(data)[:1]).query("subject != 5")
        for data in (cohort, build(changed).trusting())
    )
    np.testing.assert_allclose(after["observed"], before["observed"] + 1000)
    assert_frame_equal(
        before.loc[:, "mean":"upper"], after.loc[:, "mean":"upper"], check_exact=True
    )


def test_cells_pair_each_measurement_with_its_forecast(frame, cohort):
    cells = ev.cross_validate({"spy": Spy()}, cohort, history=[0, 1, 3])
    rows = cells.query("subject == 7 and marker == 'a'").set_index(["history", "visit"])
    a = frame.query("subject == 7")["a"].tolist()
    assert rows.loc[(3, 4), ["fold", "observed", "median"]].tolist() == [2, a[4], a[2]]
    assert rows["horizon"].tolist() == pytest.approx([0, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2])
    assert (cells["history"] == 0).sum() == frame[["a", "b"]].count().sum()
    same = ev.same_targets(cells).groupby("history")["visit"].agg(set)
    assert same.tolist() == [{3, 4}] * 3


def test_fitting_and_forecasting_apart_gives_the_same(cohort):
    models, folds = {"mixed": ev.MixedModel()}, ev.make_folds(cohort)[:2]
    cells = ev.cross_validate(models, cohort, folds=folds)
    assert_frame_equal(ev.forecast_folds(ev.fit_folds(models, cohort, folds=folds), cohort), cells)
    inside = cells["observed"].between(cells["lower"], cells["upper"])
    assert inside.equals(cells["pit"].between(0.05, 0.95))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"history": 5}, "shorter history"),
        ({"history": -1}, "whole numbers"),
        ({"markers": ["c"]}, "no marker 'c'"),
        ({"fit_options": {"spi": {}}}, "Did you mean 'spy'"),
    ],
)
def test_mistakes_are_refused_before_any_fitting(cohort, options, message):
    spy = Spy()
    with pytest.raises(dc.DataError, match=message):
        ev.cross_validate({"spy": spy}, cohort, **options)
    assert spy.fits == []


def test_a_dask_cluster_gives_the_same_cells(cohort):
    distributed = pytest.importorskip("distributed")
    models = {"curve": ev.PopulationCurve(by=["sex"]), "mixed": ev.MixedModel()}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        spread = ev.cross_validate(models, cohort, folds=3, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 6
    pd.testing.assert_frame_equal(spread, ev.cross_validate(models, cohort, folds=3))
