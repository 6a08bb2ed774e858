"""The real model, through the real protocol, learns nothing that it should not."""

import numpy as np
from pandas.testing import assert_frame_equal

import diseasecourse as dc
from diseasecourse import evaluation as ev


def test_test_subjects_reach_neither_training_nor_scaling_nor_their_own_forecast(frame, build):
    def run(frame):
        cohort = build(frame)
        folds = ev.make_folds(cohort, 5, validation=True)[:1]
        fits = ev.fit_folds({"Sigmoid": dc.SigmoidModel()}, cohort, folds=folds)
        return fits[0].fit, ev.forecast_folds(fits, cohort, history=2, distribution=False)

    held_out = frame["subject"] % 5 == 0
    changed = frame.copy()
    changed.loc[held_out & (frame.index % 5 >= 2), ["a", "b"]] += 1000  # after the history
    changed.loc[held_out, ["end", "event", "outcome"]] = 120, 1, -1
    one = frame["subject"] == 5  # and everything about one test subject
    changed.loc[one, ["a", "b", "dose"]] += 3
    changed.loc[one, "age"] += 30
    (fit, before), (refit, after) = run(frame), run(changed)

    assert refit.encoding == fit.encoding
    np.testing.assert_array_equal(refit.theta, fit.theta)
    others = before["subject"] != 5
    np.testing.assert_allclose(after["observed"][others], before["observed"][others] + 1000)
    forecasts = [cells.loc[others, "mean":"upper"] for cells in (before, after)]
    assert_frame_equal(*forecasts, rtol=1e-5, atol=1e-5)  # single precision, in one batch
    assert (after["median"] != before["median"])[~others].all()
