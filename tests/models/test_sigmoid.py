"""The sigmoid model against Zhu and Sabuncu's equations, written out in the user's units."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import diseasecourse as dc
from diseasecourse.evaluation import benchmark_cohort
from diseasecourse.evaluation.designs import SIGMOID_TRUTH, sigmoid_design

from .mistakes import with_mistakes

NAMES = ["a", "b", "c"]


def build(frame, directions=("up", "down", "up"), names=NAMES):
    markers = dict(zip(NAMES, directions, strict=True))
    markers = [dc.Marker(name, markers[name]) for name in names]
    return dc.Cohort.from_frame(
        frame, subject="subject", age="age", markers=markers, covariates=["x"]
    )


@pytest.fixture(scope="module")
def frame():
    """Marker b falls from 30 to 10, and a tenth of the cells are missing."""
    frame = sigmoid_design(1500, seed=1).to_frame()
    frame["b"] = 30 - 20 * frame["b"]
    missing = np.random.default_rng(0).random((len(frame), 3)) < 0.1
    frame[NAMES] = frame[NAMES].mask(missing)
    return frame


@pytest.fixture(scope="module")
def fit(frame):
    return dc.SigmoidModel().fit(build(frame), seed=0)


@pytest.fixture(scope="module")
def paper(fit, frame):
    return symbols(fit, frame)


def symbols(fit, frame):
    """Return the symbols of the paper, from the summary alone."""
    get = {name: rows["estimate"].to_numpy() for name, rows in fit.summary().groupby("parameter")}
    at_zero = fit.summary(covariates="zero").query("parameter == 'onset'")
    mean_x = frame.dropna(subset=NAMES, how="all").groupby("subject")["x"].first().mean()
    return SimpleNamespace(
        a=at_zero["estimate"].to_numpy(),
        v=get["onset_effect"][0],
        sd_p=get["onset_sd"][0],
        b=get["rate"][0] - get["rate_effect"][0] * mean_x,
        w=get["rate_effect"][0],
        sd_s=get["rate_sd"][0],
        c=get["amplitude"],
        h=get["baseline"],
        sd=get["noise_sd"],
        # Densities are per training standard deviation.
        unit=np.abs([scale.scale for scale in fit.encoding.markers]),
    )


def log_density(y, mean, sd, unit):
    return np.log(unit * with_mistakes(stats.norm.pdf(y, mean, sd), y, mean, unit))


def brute_force(paper, visits, x, slopes=41):
    """Return one subject's log evidence, slopes, onsets, and [marker, slope, onset] posterior."""
    u, e = np.linspace(-5, 5, slopes), np.linspace(-6, 6, 801)
    s = (paper.b + paper.w * x + paper.sd_s * u)[:, None]
    p = (paper.a[:, None] + paper.v * x + paper.sd_p * e)[:, None]
    terms = np.zeros((3, len(u), len(e))) + special.log_softmax(-(e**2) / 2)
    for k, name in enumerate(NAMES):
        for age, y in visits[["age", name]].dropna().to_numpy():
            mean = paper.c[k] * special.expit((age - p[k]) * s) + paper.h[k]
            terms[k] += log_density(y, mean, paper.sd[k], paper.unit[k])
    given_s = special.logsumexp(terms, axis=2, keepdims=True)
    by_s = given_s.sum(axis=0) + special.log_softmax(-(u**2) / 2)[:, None]
    evidence = special.logsumexp(by_s)
    return evidence, s, p, np.exp(terms - given_s + by_s - evidence)


def test_the_joint_density_is_the_papers(fit, paper, frame):
    few = frame[frame["subject"] < 6]
    latents = np.random.default_rng(1).standard_normal((2, 6, 4)).astype(np.float32)
    u, x = latents[:, few["subject"]], few[["x"]].to_numpy()
    s = paper.w * x + paper.b + paper.sd_s * u[..., :1]
    p = paper.v * x + paper.a + paper.sd_p * u[..., 1:]
    mean = paper.c * special.expit((few[["age"]].to_numpy() - p) * s) + paper.h
    cells = log_density(few[NAMES].to_numpy(), mean, paper.sd, paper.unit)
    expected = np.nansum(cells, axis=(1, 2)) + stats.norm.logpdf(latents).sum(axis=(1, 2))
    found = fit.posterior(build(few)).unnormalized_log_prob(latents=latents)
    assert_allclose(found, expected, rtol=1e-4)


def test_the_default_recovers_the_truth(fit, paper):
    true = SIGMOID_TRUTH
    assert fit.diagnostics.converged
    assert fit.ordering()["marker"].tolist() == NAMES
    assert_allclose(fit.ordering()["rate"], true["rate"], rtol=0.03)
    assert paper.sd_s == pytest.approx(true["rate_sd"], rel=0.3)
    assert paper.sd_p == pytest.approx(true["onset_sd"], rel=0.06)
    assert_allclose(paper.a, true["onset"], atol=0.7)  # about three standard errors
    assert paper.v == pytest.approx(true["onset_effect"], abs=0.7)
    assert_allclose(paper.c, [1, -20, 1], rtol=0.02)
    assert_allclose(paper.h / [1, 20, 1], [0, 1.5, 0], atol=0.01)
    assert_allclose(paper.sd, [0.05, 1, 0.05], rtol=0.04)


def test_marginal_likelihoods_and_onsets_match_brute_force(fit, paper, frame):
    few = frame[frame["subject"] < 25]
    exact = [brute_force(paper, rows, rows["x"].iloc[0]) for _, rows in few.groupby("subject")]
    assert_allclose(fit.log_likelihood(build(few)), [one[0] for one in exact], atol=0.02)
    onsets = [(p * weights).sum(axis=(1, 2)) for _, _, p, weights in exact]
    assert_allclose(fit.onsets(build(few)), onsets, atol=0.05)
    elbo = replace(fit, refined=False).log_likelihood(build(few))
    assert (elbo < np.array([one[0] for one in exact]) + 0.01).all()


def test_two_modes_and_narrow_peaks_match_brute_force():
    """In PBC the slope is often near zero or below it. Grids laid by moments fail here."""
    liver = benchmark_cohort("pbc")
    frame = liver.to_frame().rename(columns=dict(zip(liver.marker_names, NAMES, strict=True)))
    frame = frame.assign(x=frame["subject"] % 2)
    fit = dc.SigmoidModel(clock="age").fit(build(frame), seed=0).unchecked()
    paper, hard = symbols(fit, frame), frame[frame["subject"].isin([9, 41, 158, 187, 307])]
    negative = []
    for visits in (hard.groupby("subject").head(2), hard):
        found = zip(
            visits.groupby("subject"),
            fit.log_likelihood(build(visits)),
            fit.onsets(build(visits)).to_numpy(),
            strict=True,
        )
        for (_, rows), log_likelihood, onsets in found:
            evidence, s, p, weights = brute_force(paper, rows, rows["x"].iloc[0], slopes=401)
            mean = (weights * p).sum(axis=(1, 2))
            sd = np.sqrt((weights * p**2).sum(axis=(1, 2)) - mean**2)
            assert log_likelihood == pytest.approx(evidence, abs=0.03)
            assert_allclose((onsets - mean) / sd, 0, atol=0.05)
            negative.append((weights[0] * (s < 0)).sum())
    assert any(0.2 < share < 0.8 for share in negative)


HISTORIES = {
    "still flat": {"age": [66, 67], "a": [0.01, 0.03], "b": [30.5, 29.8], "c": [-0.02, 0.0]},
    "declining": {"age": [74, 75, 77], "a": [0.5, 0.6, 0.7], "b": [25, None, 21], "c": None},
    "never measured": {"age": [70], "a": None, "b": None, "c": None},
}


@pytest.mark.parametrize("case", HISTORIES)
def test_a_forecast_matches_brute_force(fit, paper, case):
    visits = pd.DataFrame(HISTORIES[case], dtype=float).assign(subject="new", x=1)
    history, at = build(visits), pd.DataFrame({"subject": ["new"], "age": [80.0]})
    forecast = fit.forecast(history, at, level=0.8)
    _, s, p, weights = brute_force(paper, visits, 1)
    for k, row in forecast.iterrows():
        curve = paper.c[k] * special.expit((80 - p[k]) * s) + paper.h[k]
        mean, size = (weights[k] * curve).sum(), abs(paper.c[k])
        sd = np.sqrt((weights[k] * (curve - mean) ** 2).sum() + paper.sd[k] ** 2)
        assert_allclose(row[["mean", "sd"]].astype(float), [mean, sd], atol=0.004 * size)

        def cdf(y, k=k, curve=curve):
            return (weights[k] * special.ndtr((y - curve) / paper.sd[k])).sum()

        def density(y, k=k, curve=curve):
            return (weights[k] * np.exp(-(((y - curve) / paper.sd[k]) ** 2) / 2)).sum()

        found = [cdf(row[name]) for name in ("lower", "median", "upper")]
        assert_allclose(found, [0.1, 0.5, 0.9], atol=0.01)
        peak = max(density(y) for y in np.linspace(mean - 3 * sd, mean + 3 * sd, 100))
        assert density(row["mode"]) > 0.95 * peak
        worse = fit.probability_worse(history, at, row["marker"], mean)["probability"].item()
        assert worse == pytest.approx(cdf(mean) if paper.c[k] < 0 else 1 - cdf(mean), abs=0.01)


def test_a_record_of_500_visits_is_forecast_as_by_least_squares(fit, paper):
    ages = np.linspace(60, 90, 500)

    def curves(latents, ages):
        return paper.c * special.expit((ages[:, None] - latents[1:]) * latents[0]) + paper.h

    true = np.array([0.35, 70, 78, 84])
    y = np.random.default_rng(2).normal(curves(true, ages), paper.sd)
    best = optimize.least_squares(lambda z: ((curves(z, ages) - y) / paper.sd).ravel(), true).x
    history = build(pd.DataFrame(y, columns=NAMES).assign(subject=1, age=ages, x=0))
    assert_allclose(fit.onsets(history).iloc[0], best[1:], atol=0.02)
    forecast = fit.forecast(history, pd.DataFrame({"subject": [1], "age": [80.0]}))
    assert_allclose(forecast["mean"], curves(best, np.array([80.0]))[0], rtol=0.005)
    assert_allclose(forecast["sd"], paper.sd, rtol=0.02)


def test_the_widest_intervals_stay_near_the_data(fit, frame):
    at = pd.DataFrame({"subject": range(20), "age": 80.0})
    forecast = fit.forecast(build(frame), at, level=1 - 1e-9).query("marker == 'a'")
    assert forecast["lower"].min() > -0.5
    assert forecast["upper"].max() < 1.5


def test_curves_are_those_of_the_typical_subject(fit, paper):
    ages, typical = np.array([60.0, 75, 90]), fit.ordering().set_index("marker").loc[NAMES]
    progress = special.expit((ages[:, None] - typical["onset"].values) * typical["rate"].values)
    curves = fit.curves(ages)
    assert_allclose(curves["progress"], progress.ravel(), atol=1e-6)
    assert_allclose(curves["value"], (paper.c * progress + paper.h).ravel(), atol=2e-3)


def test_the_simulator_draws_from_the_papers_model(fit, paper):
    design = pd.DataFrame({"subject": range(4000), "age": 75.0, "x": 1, "a": 0, "b": 0, "c": None})
    drawn = fit.simulate(build(design), seed=3)
    assert drawn.synthetic
    assert drawn.to_frame()["c"].isna().all()
    rng = np.random.default_rng(4)
    s = rng.normal(paper.b + paper.w, paper.sd_s, (20_000, 1))
    p = rng.normal(paper.a + paper.v, paper.sd_p, (20_000, 3))
    y = rng.normal(paper.c * special.expit((75 - p) * s) + paper.h, paper.sd)
    for k, name in enumerate(NAMES[:2]):
        assert stats.ks_2samp(drawn.to_frame()[name], y[:, k]).pvalue > 0.001
    assert drawn.to_frame().equals(fit.simulate(build(design), seed=3).to_frame())


@pytest.fixture(scope="module")
def small(frame):
    return frame[frame["subject"] < 150]


@pytest.fixture(scope="module")
def small_fit(small):
    return dc.SigmoidModel().fit(build(small), seed=0)


def test_the_order_of_rows_and_columns_changes_nothing(small, small_fit):
    shuffled = small.sample(frac=1, random_state=0).iloc[:, ::-1]
    refit = dc.SigmoidModel().fit(build(shuffled, names=NAMES[::-1]), seed=0)
    pd.testing.assert_frame_equal(refit.ordering(), small_fit.ordering(), check_exact=True)
    onsets = refit.onsets(build(small))
    assert onsets.columns.tolist() == NAMES[::-1]
    assert_allclose(onsets[NAMES], small_fit.onsets(build(small)), rtol=1e-6)


@pytest.mark.parametrize("subject", [0, 9999], ids=["known subject", "new subject"])
def test_a_row_with_no_measurement_changes_nothing(small, small_fit, subject):
    empty = pd.DataFrame({"subject": [subject], "age": 20.0, "x": small["x"].iloc[0]})
    refit = dc.SigmoidModel().fit(build(pd.concat([small, empty])), seed=0)
    pd.testing.assert_frame_equal(refit.summary(), small_fit.summary(), check_exact=True)


def test_units_change_nothing(small, small_fit):
    other = small.assign(a=5e6 - 1e4 * small["a"], age=12 * small["age"] - 2000, x=7 * small["x"])
    cohort = build(other, ("down", "down", "up"))
    refit = dc.SigmoidModel().fit(cohort, seed=0)
    assert_allclose((refit.onsets(cohort) + 2000) / 12, small_fit.onsets(build(small)), atol=0.01)
    at = pd.DataFrame({"subject": range(10), "age": 80.0})
    before = small_fit.forecast(build(small), at).query("marker == 'a'")
    after = refit.forecast(cohort, at.assign(age=12 * 80 - 2000)).query("marker == 'a'")
    back = (5e6 - after[["mean", "median", "upper", "lower"]]) / 1e4
    assert_allclose(back, before[["mean", "median", "lower", "upper"]], atol=1e-3)


def test_training_moves_to_fine_grids_where_coarse_ones_misjudge_patients():
    cohort = dc.datasets.pbc().with_markers(["log_bili", "albumin", "log_protime"])
    model = dc.SigmoidModel(clock="entry")
    fit = model.fit(cohort)
    # On coarse grids the two are over five nats apart, and so are fits from nearby starts.
    assert fit.diagnostics.objective == pytest.approx(fit.log_likelihood(cohort).sum(), abs=1)
    gap = fit.log_likelihood(cohort) - replace(fit, refined=False).log_likelihood(cohort)
    assert gap.max() < 15  # a surrogate that has swollen to fit one node is hundreds of nats out
    other = model.fit(cohort, jitter=0.1, seed=1)
    assert other.diagnostics.restarts == pytest.approx(fit.diagnostics.restarts, abs=1)
