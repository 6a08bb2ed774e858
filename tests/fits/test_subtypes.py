"""Subtypes, on cohorts that have two with opposite orders, and that have none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import ONSETS, course_design, ideal_subtypes

MODEL = dc.SigmoidModel(clock="age")


@pytest.fixture(scope="module")
def chosen():
    return dc.choose_n_subtypes(course_design(120, 0, subtypes=True).cohort, [2], MODEL)


@pytest.fixture(scope="module")
def new():
    return course_design(100, 1, subtypes=True)


def test_two_opposite_orders_are_found_and_numbered_by_size(chosen):
    table, fits = chosen
    assert table.query("chosen")["n_subtypes"].item() == 2
    onsets = fits[2].ordering().pivot(index="subtype", columns="marker", values="onset")
    assert_allclose(onsets, ONSETS, atol=1.6)
    assert fits[2].n_parameters - fits[1].n_parameters == 4 + 2


def test_new_subjects_are_classed_nearly_as_well_as_the_truth_would(chosen, new):
    chances = chosen[1][2].subtypes(new.cohort)
    assert_allclose(chances.sum(axis=1), 1)
    ours, ideal = chances.idxmax(axis=1), ideal_subtypes(new.cohort, "sigmoid")
    assert (ours == new.truth["subtype"]).mean() > (ideal == new.truth["subtype"]).mean() - 0.05
    shares = chosen[1][2].summary().query("parameter == 'subtype_share'")["estimate"]
    assert_allclose(chosen[1][2].subtypes(new.cohort.first_visits(0)).iloc[0], shares, atol=1e-3)


def test_a_forecast_averages_each_subtypes_own(chosen, new):
    """Each subtype alone is a fit with no subtypes, which gives the parts of the mixture."""
    (_, fits), history = chosen, new.cohort.select(range(8)).first_visits(1)
    at = history.visits.assign(age=lambda visits: visits["age"] + 6)
    both = replace(fits[2], correction=None)
    layout, p = fits[1].composition.layout, vars(both.composition.layout.values(both.theta))
    alone = []
    for kind in range(2):
        own = {name: p[name] for name in layout.shapes}
        own["onset"] = p["onset"] + p["subtype_onset"][:, kind] - p["subtype_onset"].mean(axis=1)
        own["rate"] = p["rate"] * np.exp(p["subtype_pace"][kind] - p["subtype_pace"].mean())
        alone.append(replace(fits[1], theta=layout.changed(fits[1].theta, **own), correction=None))
    joint = np.column_stack([one.log_likelihood(history) for one in alone])
    joint += special.log_softmax(p["subtype_odds"])
    assert_allclose(both.log_likelihood(history), special.logsumexp(joint, axis=1), atol=1e-3)
    chances = special.softmax(joint, axis=1)
    assert_allclose(both.subtypes(history), chances, atol=1e-3)
    each = np.column_stack(
        [f.probability_worse(history, at, "D", 0.5)["probability"] for f in alone]
    )
    found = both.probability_worse(history, at, "D", 0.5)["probability"]
    assert_allclose(found, (chances * each).sum(axis=1), atol=2e-3)


def test_early_and_late_subjects_are_not_subtypes(chosen):
    """All onsets move together here, which the sigmoid model lacks, so BIC alone is misled."""
    cohort = course_design(100, 0, "meff").cohort
    table, _ = dc.choose_n_subtypes(cohort, [2], MODEL)
    assert table["bic"][1] < table["bic"][0] - 50 and table["chosen"].tolist() == [True, False]


def test_intervals_hold_each_subtypes_onsets(chosen):
    fit = chosen[1][2].with_uncertainty(course_design(120, 0, subtypes=True).cohort)
    order = fit.ordering(level=0.99).sort_values(["subtype", "marker"])
    assert pd.Series(ONSETS.ravel(), order.index).between(order["lower"], order["upper"]).all()
    assert (order["upper"] - order["lower"]).max() < 5
    assert fit.positions(subtype=2).loc["D", 1] > 0.9 and fit.positions(1).loc["A", 1] > 0.9
    with pytest.raises(dc.DataError, match="subtype"):
        fit.positions()
