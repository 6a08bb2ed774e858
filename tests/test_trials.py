from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.stats.power import TTestIndPower

import diseasecourse as dc
from diseasecourse.fits.checks.record import Check
from diseasecourse.trials import linear_sample_size, resampled_sample_size, simulate_pool

VISITS = [0, 0.5, 1, 1.5, 2]
LINE = {"slope": -1.0, "slope_sd": 0.8, "noise_sd": 1.2}


class Lines:
    """Each subject's score falls along a straight line of their own."""

    def simulate(self, design, *, seed):
        rng, visits = np.random.default_rng(seed), design.visits
        slope = rng.normal(LINE["slope"], LINE["slope_sd"], design.n_subjects)[visits["subject"]]
        years = visits["age"] - visits.groupby("subject")["age"].transform("min")
        score = rng.normal(slope * years, LINE["noise_sd"])
        return design.with_values(pd.DataFrame({"score": score}))


def lines(slowing=0.3, worsens="down", **options):
    frame = pd.DataFrame({"id": [1, 1, 2], "age": [60, 99, 70], "score": [np.nan, 1, 2]})
    markers = [dc.Marker("score", worsens)]
    recruits = dc.Cohort.from_frame(frame, subject="id", age="age", markers=markers)
    options = {"visits": VISITS, "n_subjects": 20_000, "seed": 0} | options
    return simulate_pool(Lines(), recruits, slowing=slowing, **options)


@pytest.fixture(scope="module")
def pool():
    return lines()


def test_the_formula_agrees_with_statsmodels():
    sd = np.sqrt((0.8**2 + 0.56**2) / 2 + 1.2**2 / 2.5)
    exact = TTestIndPower().solve_power(0.3 / sd, alpha=0.01, power=0.9)
    ours = linear_sample_size(**LINE, slowing=0.3, visits=VISITS, power=0.9, alpha=0.01)
    assert ours == pytest.approx(exact, abs=2)  # the t-test needs a patient or two more


@pytest.mark.parametrize("visits", [VISITS, [0, 1], [0, 2]])
def test_simulation_agrees_with_the_formula_for_lines(pool, visits):
    simulated = pool.with_visits(visits).sample_size("score", n_trials=4000)
    formula = linear_sample_size(**LINE, slowing=0.3, visits=visits)
    assert simulated == pytest.approx(formula, rel=0.07)  # three times the sampling error


def test_power_agrees_with_trials_analysed_one_by_one(pool):
    rng = np.random.default_rng(1)
    arms = [
        rng.choice(np.polyfit(VISITS, values[..., 0].T, 1)[0], (4000, 40))
        for values in (pool.treated, pool.control)
    ]
    test = stats.ttest_ind(*arms, axis=1)
    expected = np.mean((test.pvalue < 0.05) & (test.statistic > 0))
    ours = pool.power("score", [40, 5], n_trials=4000).set_index("n_per_arm")
    assert ours.loc[40, "power"] == pytest.approx(expected, abs=0.03)


def test_no_effect_is_significant_one_time_in_twenty():
    null = lines(slowing=0)
    result = null.power("score", [3, 100], n_trials=20_000)
    assert result["rejected"].tolist() == pytest.approx([0.05, 0.05], abs=0.005)
    assert result["power"].tolist() == pytest.approx([0.025, 0.025], abs=0.004)
    assert null.sample_size("score", n_trials=20) == np.inf


def test_a_significant_harm_is_not_power():
    (result,) = lines(worsens="up", n_subjects=1000).power("score", 1000).itertuples()
    assert result.rejected > 0.99 and result.power == 0


def test_enrolling_keeps_those_patients_and_no_screening_noise(pool):
    seen = pool.screening.to_frame().set_index("subject")
    assert set(seen["age"]) == {60, 70} and pool.screening.synthetic
    eligible = seen["score"] > 1
    slopes = pool.enrol(eligible[::-1]).slopes("score")
    pd.testing.assert_frame_equal(slopes, pool.slopes("score")[eligible])
    assert slopes.mean().tolist() == pytest.approx([-1, -0.7], abs=0.06)


def test_a_fit_gives_both_arms_the_same_people_on_a_slower_clock(pbc):
    cohort = pbc.with_markers(["log_bili", "albumin"])
    fit = dc.SigmoidModel().draw(cohort, seed=1)
    options = {"n_subjects": 300, "dropout": 0, "anchored": False, "seed": 2}
    slowed = simulate_pool(fit, cohort, slowing=0.5, visits=[0, 4, 8], **options)
    shorter = simulate_pool(fit, cohort, slowing=0, visits=[0, 2, 4], **options)
    np.testing.assert_allclose(slowed.treated, shorter.control, rtol=1e-4, atol=1e-4)
    np.testing.assert_array_equal(slowed.treated[:, 0], slowed.control[:, 0])
    assert not np.allclose(slowed.treated, slowed.control)


def test_a_pool_has_the_mean_course_of_its_fit(pbc):
    cohort = pbc.with_markers(["albumin"]).with_covariates([])
    fit, patient = dc.SigmoidModel().draw(cohort, seed=1), cohort.select([1])
    pool = simulate_pool(fit, patient, slowing=0.5, visits=[0, 20], n_subjects=4000, seed=0)
    theta, rng = fit.summary().set_index("parameter")["estimate"], np.random.default_rng(0)
    onset, rate = (rng.normal(theta[n], theta[f"{n}_sd"], 200_000) for n in ("onset", "rate"))
    start = patient.visits["age"].min() + 1 / 12
    for values, years in [(pool.control, 20), (pool.treated, 10)]:
        progress = special.expit(rate * (start + years - onset)).mean()
        expected = theta["baseline"] + theta["amplitude"] * progress
        assert values[:, 1].mean() == pytest.approx(expected, abs=4 * stats.sem(values[:, 1, 0]))


def test_those_who_drop_out_are_randomised_but_not_analysed(pool):
    leaky = lines(dropout=0.3).with_visits([0, 2])
    assert leaky.slopes("score").notna().mean().tolist() == pytest.approx([0.49, 0.49], abs=0.015)
    whole = pool.with_visits([0, 2]).sample_size("score", n_trials=4000)
    assert leaky.sample_size("score", n_trials=4000) == pytest.approx(whole / 0.49, rel=0.08)


def real_lines(n, slope, leaving=0.0):
    """Recruits whose own scores fall at another rate than the simulator's."""
    rng, years = np.random.default_rng(5), np.tile(np.arange(7) / 2, n)
    subject = np.arange(n).repeat(7)
    score = rng.normal(rng.normal(slope, 0.8, n)[subject] * years, 1.2)
    frame = pd.DataFrame({"id": subject, "age": 60 + years, "score": score})
    frame = frame[rng.random(n)[subject] < (1 - leaving) ** years]
    return dc.Cohort.from_frame(
        frame, subject="id", age="age", markers=[dc.Marker("score", "down")]
    )


def test_resampling_real_slopes_agrees_with_statsmodels():
    recruits = real_lines(500, -0.6)
    scores = recruits.to_frame()["score"].to_numpy().reshape(-1, 7)[:, :5]
    slopes = np.polyfit(VISITS, scores.T, 1)[0]
    exact = TTestIndPower().solve_power(-0.3 * slopes.mean() / slopes.std(), alpha=0.05, power=0.8)
    found = resampled_sample_size(recruits, "score", slowing=0.3, years=2, n_trials=4000)
    assert found == pytest.approx(exact, rel=0.07)
    with pytest.raises(dc.DataError, match="Only 0 subjects"):
        resampled_sample_size(recruits, "score", slowing=0.3, years=9)


def test_a_pool_never_promises_more_than_the_real_slopes_do():
    options = {"slowing": 0.3, "visits": VISITS, "seed": 0}
    slower, faster = real_lines(500, -0.5), real_lines(500, -2)
    anchored = simulate_pool(Lines(), slower, **options)
    real = resampled_sample_size(slower, "score", slowing=0.3, years=2)
    assert anchored.optimism("score") > 3
    assert anchored.sample_size("score") == pytest.approx(real, rel=0.12)
    assert simulate_pool(Lines(), slower, anchored=False, **options).optimism("score") == 1
    assert simulate_pool(Lines(), faster, **options).optimism("score") == 1


def test_the_rate_of_dropout_is_the_recruits():
    recruits = real_lines(2000, -1, leaving=0.2)
    pool = simulate_pool(Lines(), recruits, slowing=0, visits=[0, 3], n_subjects=100, seed=0)
    assert pool.dropout == pytest.approx(0.2, abs=0.025)


def test_patients_die_at_the_fits_hazard_and_a_failed_check_is_refused(pbc):
    cohort = pbc.with_markers(["albumin"]).with_covariates([])
    fit = dc.SigmoidModel(hazard=True).draw(cohort, seed=1)
    constant = {"hazard": np.log(0.2 * fit.encoding.age_scale), "hazard_level": 0, "hazard_age": 0}
    fit = replace(fit, theta=fit.composition.layout.changed(fit.theta, **constant))
    options = {"slowing": 0.3, "visits": [0, 1, 3], "dropout": 0, "anchored": False, "seed": 0}
    pool = simulate_pool(fit, cohort, n_subjects=3000, **options)
    expected = np.exp(-0.2 * (np.array([0, 1, 3]) + 1 / 12))
    np.testing.assert_allclose(np.isfinite(pool.treated[..., 0]).mean(axis=0), expected, atol=0.025)
    failed = Check("predictive", "albumin", False, "Simulations of albumin are off.", "timing")
    with pytest.raises(dc.DataError, match=r"albumin are off\. A trial planned"):
        simulate_pool(replace(fit, findings=(failed,)), cohort, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pool: lines(slowing=30), "slowing must be"),
        (lambda pool: lines(visits=[0, 2, 1]), "increasing"),
        (lambda pool: lines(dropout=10), "dropout must be"),
        (lambda pool: lines(visits=2), "two or more"),
        (lambda pool: pool.with_visits([0, 3]), "no visit at 3"),
        (lambda pool: pool.slopes("scoer"), "no marker 'scoer'"),
        (lambda pool: pool.power("score", 1), "n_per_arm"),
        (lambda pool: pool.power("score", 10, alpha=5), "alpha"),
        (lambda pool: pool.sample_size("score", 80), "power"),
        (lambda pool: pool.enrol(pool.screening.to_frame()["age"] > 0), "indexed by subject"),
        (lambda pool: pool.enrol(pool.slopes("score")["control"] > 9), "Only 0 patients"),
    ],
)
def test_bad_input_is_explained(pool, call, message):
    with pytest.raises(dc.DataError, match=message):
        call(pool)


@pytest.mark.parametrize("sites", [["01", "02", "02"], ["1", "2", "other"]])
def test_recruits_keep_categories_that_look_like_numbers(sites):
    frame = pd.DataFrame({"id": [1, 2, 3], "age": 60, "score": 1, "site": pd.Categorical(sites)})
    recruits = dc.Cohort.from_frame(
        frame, subject="id", age="age", markers=[dc.Marker("score", "down")], covariates=["site"]
    )
    drawn = simulate_pool(Lines(), recruits, slowing=0, visits=VISITS, n_subjects=100, seed=0)
    assert set(drawn.screening.covariate_values["site"]) == set(sites)
