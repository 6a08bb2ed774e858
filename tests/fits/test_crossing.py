"""The chance of having crossed a threshold, against counting in simulated subjects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import diseasecourse as dc
from diseasecourse.fits import scoring
from diseasecourse.fits.correction import Correction

AGES = [45.0, 50.0, 55.0, 60.0]
MARKERS = ["log_bili", "albumin", "edema"]
ENTRY = {"first_visit": 0.5, "entry_delay": 1.0, "noise": 0.5}  # entry must be at one age


def drawn(model, **values):
    """Return a fit with set parameters, scaled to PBC, that needs no training."""
    cohort = dc.datasets.pbc().with_markers(MARKERS).with_covariates([]).without_follow_up()
    fit = model.draw(cohort, seed=0)
    layout = fit.composition.layout
    start = layout.prior(fit.encoding.sketch(fit.encoding.panel(cohort))).start
    return replace(fit, theta=layout.changed(start, **values)), cohort


@pytest.mark.parametrize(
    ("model", "values", "marker", "threshold"),
    [
        (dc.SigmoidModel(), {"noise": 1.0}, "log_bili", 1.0),
        (dc.ExtendedSigmoidModel(), ENTRY, "log_bili", 1.0),
        (dc.MEFF(), {"resilience": -0.5}, "albumin", 3.2),
        (dc.MEFF(), {"resilience": -0.5}, "edema", 0),
    ],
)
def test_it_is_the_share_of_simulated_subjects_who_have_crossed(model, values, marker, threshold):
    fit, cohort = drawn(model, **values)
    frame = pd.DataFrame({"subject": np.repeat(range(6000), 4), "age": AGES * 6000})
    frame = frame.assign(**dict.fromkeys(MARKERS, 1.0))
    design = dc.Cohort.from_frame(frame, subject="subject", age="age", markers=cohort.markers)
    simulated, sign = fit.simulate(design, seed=0).to_frame(), cohort.marker(marker).sign
    worse = (sign * simulated[marker] > sign * threshold).to_numpy().reshape(-1, 4)
    at = pd.DataFrame({"subject": 0, "age": AGES})
    found = fit.probability_ever_worse(design.select([0]).first_visits(0), at, marker, threshold)
    assert_allclose(found["probability"], (worse.cumsum(axis=1) > 0).mean(axis=0), atol=0.025)
    # Neither the last test alone nor independent tests would pass.
    each = worse.mean(axis=0)
    assert each[-1] + 0.03 < found["probability"].iloc[-1] < 1 - np.prod(1 - each) - 0.03


def test_corrected_chances_start_at_the_first_tests_and_keep_within_the_bounds():
    fit, cohort = drawn(dc.ExtendedSigmoidModel())
    weights = np.tile([-0.5, 0, 0, 0, 0], (3, 1))
    fit = replace(fit, correction=Correction(np.ones(()), weights, np.full(3, 0.2)))
    history = cohort.select([2]).first_visits(2)
    question = history, pd.DataFrame({"subject": 2, "age": [58, 60, 62, 64]}), "albumin", 3.3
    now = fit.probability_worse(*question)["probability"]
    ever = fit.probability_ever_worse(*question)["probability"]
    assert ever[0] == pytest.approx(now[0], abs=1e-3)
    assert (now.cummax()[1:] + 0.01 < ever[1:]).all()
    assert (ever[1:] < now.cumsum()[1:]).all()


def test_neither_the_order_of_rows_nor_the_size_of_blocks_matters(monkeypatch):
    fit, cohort = drawn(dc.SigmoidModel())
    history = cohort.select(range(1, 21)).first_visits(2)
    at = pd.DataFrame({"subject": np.repeat(range(1, 21), 3), "age": [60, 65, 70] * 20})
    wanted = fit.probability_ever_worse(history, at, "log_bili", 1)["probability"]
    monkeypatch.setattr(scoring, "_NUMBERS_PER_NODE", 1)
    shuffled = at.sample(frac=1, random_state=0)
    found = fit.probability_ever_worse(history, shuffled, "log_bili", 1)["probability"]
    assert_allclose(found, wanted[shuffled.index], atol=1e-5)


def test_a_repeated_row_is_the_same_test():
    fit, cohort = drawn(dc.SigmoidModel())
    history, at = cohort.select([2]).first_visits(2), pd.DataFrame({"subject": 2, "age": [60, 65]})
    once = fit.probability_ever_worse(history, at, "log_bili", 1)["probability"].tolist()
    twice = fit.probability_ever_worse(history, pd.concat([at, at]), "log_bili", 1)
    assert twice["probability"].tolist() == pytest.approx(2 * once)


def test_a_threshold_beyond_the_scale_is_crossed_always_or_never():
    fit, cohort = drawn(dc.MEFF())
    at = pd.DataFrame({"subject": 2, "age": [58, 60]})
    for threshold, wanted in [(-1, 1), (1, 0)]:
        found = fit.probability_ever_worse(cohort, at, "edema", threshold)
        assert found["probability"].tolist() == [wanted] * 2
