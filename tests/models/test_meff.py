"""MEFF against Wang and Wang's equations, with Q and G enumerated, in the user's units."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import diseasecourse as dc

from .mistakes import with_mistakes

# Levels run from best to worst. "volume" is a modality on its own.
LEVELS = {"gait": [0, 1, 2, 4], "smell": [3, 2, 1]}
MARKERS = [
    dc.Marker("gait", "up", kind="ordinal", modality="clinic"),
    dc.Marker("memory", "down", modality="clinic"),
    dc.Marker("smell", "down", kind="ordinal", modality="clinic"),
    dc.Marker("volume", "up", modality="scan"),
]
NAMES = [marker.name for marker in MARKERS]
TRUTH = pd.DataFrame(
    {
        "onset": [62, 66, 58, 68],
        "onset_effect": [3, -2, 0, 4],
        "rate": [0.15, 0.2, 0.2, 0.15],
        "resilience": [-2, -2.5, -1.5, -2],
        "resilience_effect": [0.5, 0, 0, 0.5],
        "step_2": [1, np.nan, 1.5, np.nan],
        "step_3": [2, np.nan, np.nan, np.nan],
        "baseline": [np.nan, 30, np.nan, 1],
        "baseline_effect": [np.nan, 1, np.nan, -0.2],
        "ageing": [np.nan, -0.04, np.nan, 0.01],
        "amplitude": [np.nan, -8, np.nan, 2],
        "noise_sd": [np.nan, 1, np.nan, 0.3],
    },
    index=NAMES,
)
LOADINGS = np.array([[5, 4, 0], [4, 0, 0], [4, -2, 0], [5, 0, 3]])


def build(frame, markers=MARKERS):
    return dc.Cohort.from_frame(
        frame, subject="subject", age="age", markers=markers, covariates=["x"]
    )


def table(fit):
    summary = fit.summary(covariates="zero").dropna(subset="marker")
    return summary.pivot(index="marker", columns="parameter", values="estimate").loc[NAMES]


def ell(p, age, x, shift):
    return -p.rate * (age - (p.onset + p.onset_effect * x + shift))


def level_chances(p, ell):
    """Return [..., level] chances, from log P(c − 1) / P(c) = ℓ + δ_c."""
    deltas = np.array([0, p.step_2, p.step_3])[: len(LEVELS[p.name]) - 1]
    logs = np.cumsum(-(ell[..., None] + deltas), axis=-1)
    return special.softmax(np.concatenate([0 * logs[..., :1], logs], axis=-1), axis=-1)


def continuous_mean(p, age, x, healthy):
    """The paper's β0 + β1 t + a (Q + (1 − Q) G), where ``healthy`` is that last bracket."""
    a = -p.amplitude
    return p.baseline - a + p.baseline_effect * x + p.ageing * age + a * healthy


def simulate(form, n, seed, loadings=LOADINGS):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(n), 5)
    age = rng.uniform(35, 85, n)[subject] + np.tile(np.arange(5) * 2.5, n)
    x, u = rng.integers(0, 2, n)[subject], rng.standard_normal((n, 3))[subject]
    frame = pd.DataFrame({"subject": subject, "age": age, "x": x, "factor": u[:, 0]})
    for (name, p), loading in zip(TRUTH.iterrows(), loadings, strict=True):
        q = rng.random(n)[subject] < special.expit(p.resilience + p.resilience_effect * x)
        logit, uniform = ell(p, age, x, u @ loading), rng.random(len(age))
        if name in LEVELS:
            rank = (level_chances(p, logit).cumsum(axis=1)[:, :-1] < uniform[:, None]).sum(axis=1)
            values = np.take(LEVELS[name], np.where(q, 0, rank))
        else:
            g = special.expit(logit) if form == "smooth" else uniform < special.expit(logit)
            values = rng.normal(continuous_mean(p, age, x, q + (1 - q) * g), p.noise_sd)
        frame[name] = np.where(rng.random(len(age)) < 0.1, np.nan, values)
    return frame


def series_likelihood(p, form, visits, shift, unit):
    """Return p(y, Q = 0) and p(y, Q = 1) for one series, at each shift of its onset."""
    x, seen = visits["x"].iloc[0], visits.dropna(subset=p.name)
    age, y = seen["age"].to_numpy(), seen[p.name].to_numpy()
    logit = ell(p, age, x, shift[:, None])  # [shift, visit]
    if p.name in LEVELS:
        rank = np.array([LEVELS[p.name].index(value) for value in y], int)
        given = [level_chances(p, logit)[:, range(len(y)), rank].prod(axis=1), (rank == 0).all()]
    else:
        chance = special.expit(logit)

        def density(healthy, around):
            sound = stats.norm.pdf(y, continuous_mean(p, age, x, healthy), p.noise_sd)
            return with_mistakes(sound, y, continuous_mean(p, age, x, around), unit).prod(axis=-1)

        given = [density(chance, chance), density(1, 1)]
        if form == "mixture":
            every_g = map(np.array, product([0, 1], repeat=len(y)))
            given[0] = sum(
                np.where(g, chance, 1 - chance).prod(1) * density(g, chance) for g in every_g
            )
    resilient = special.expit(p.resilience + p.resilience_effect * x)
    return (1 - resilient) * given[0], resilient * given[1] + 0 * shift


class Case:
    """One form's simulated cohort and fit."""

    def __init__(self, form):
        self.form, self.frame = form, simulate(form, 1500, seed=0)
        self.cohort = build(self.frame)
        self.fit = dc.MEFF(n_shared=1, continuous=form).fit(self.cohort, seed=0)
        self.table, self.loadings = table(self.fit), self.fit.loadings().to_numpy()

    def likelihood(self, visits, latents):
        """Return [marker, Q, draw] likelihoods, per training standard deviation."""
        parts = []
        for (name, p), shift in zip(self.table.iterrows(), self.loadings @ latents.T, strict=True):
            unit = 1 if name in LEVELS else self.frame[name].std(ddof=0)
            found = np.array(series_likelihood(p, self.form, visits, shift, unit))
            parts.append(unit ** visits[name].count() * found)
        return np.array(parts)


@pytest.fixture(scope="module", params=["smooth", "mixture"])
def case(request):
    return Case(request.param)


def test_the_joint_density_is_the_sum_over_resilience_and_impairment(case):
    few = case.frame[case.frame["subject"] < 12]
    latents = np.random.default_rng(1).standard_normal((2, 12, 3)).astype(np.float32)
    expected = stats.norm.logpdf(latents).sum(axis=(1, 2))
    for subject, visits in few.groupby("subject"):
        expected += np.log(case.likelihood(visits, latents[:, subject]).sum(axis=1)).sum(axis=0)
    found = case.fit.posterior(build(few)).unnormalized_log_prob(latents=latents)
    assert_allclose(found, expected, rtol=1e-4)


def test_the_truth_is_recovered(case):
    assert case.fit.diagnostics.converged
    found = case.table[TRUTH.columns]
    assert found.isna().equals(TRUTH.isna().rename_axis(index="marker", columns="parameter"))
    # Each tolerance is about three standard errors of the least certain marker.
    assert_allclose(found[["onset", "onset_effect"]], TRUTH[["onset", "onset_effect"]], atol=2)
    assert_allclose(found["rate"], TRUTH["rate"], rtol=0.15)
    assert_allclose(found[["amplitude", "noise_sd"]], TRUTH[["amplitude", "noise_sd"]], rtol=0.08)
    for name in ("resilience", "resilience_effect", "step_2", "step_3", "baseline"):
        assert_allclose(found[name], TRUTH[name], atol=0.6, err_msg=name)
    assert_allclose(found["baseline_effect"], TRUTH["baseline_effect"], rtol=0.25)
    assert_allclose(case.loadings @ case.loadings.T, LOADINGS @ LOADINGS.T, atol=12)
    assert case.fit.loadings().columns.tolist() == ["shared_1", "clinic", "scan"]
    assert ((case.loadings == 0) == [[0, 0, 1], [0, 0, 1], [0, 0, 1], [0, 1, 0]]).all()
    shared = case.fit.factors(case.cohort)["shared_1"]
    assert shared.corr(case.frame.groupby("subject")["factor"].first()) > 0.55


@pytest.mark.parametrize("subject", [3, 4])
def test_one_subject_is_scored_as_by_brute_force(case, subject):
    visits = case.frame[case.frame["subject"] == subject].iloc[:3]
    history, fit = build(visits), case.fit
    u = np.array(list(product(np.linspace(-4.5, 4.5, 37), repeat=3)))
    by_q = case.likelihood(visits, u)
    weights = special.softmax(-(u**2).sum(axis=1) / 2) * by_q.sum(axis=1).prod(axis=0)
    evidence, weights = np.log(weights.sum()), weights / weights.sum()
    resilient = by_q[:, 1] / by_q.sum(axis=1)
    assert fit.log_likelihood(history).item() == pytest.approx(evidence, abs=0.02)
    elbo = replace(fit, refined=False).log_likelihood(history).item()
    assert evidence - 1 < elbo < evidence + 0.005
    assert_allclose(fit.factors(history).iloc[0], weights @ u, atol=0.02)
    assert_allclose(fit.resilience(history).iloc[0], resilient @ weights, atol=0.01)

    age, x = visits["age"].max() + 6, visits["x"].iloc[0]
    shifts = case.loadings @ u.T
    onsets = case.table["onset"] + case.table["onset_effect"] * x + shifts @ weights
    assert_allclose(fit.onsets(history).iloc[0], onsets, atol=0.15)
    at = pd.DataFrame({"subject": [subject], "age": [age]})
    forecast = fit.forecast(history, at).set_index("marker")
    chances = fit.level_probabilities(history, at).set_index(["marker", "level"])["probability"]
    for k, (name, p) in enumerate(case.table.iterrows()):
        logit, spared = ell(p, age, x, shifts[k]), weights @ resilient[k]
        mass = weights * (1 - resilient[k])
        if name in LEVELS:
            exact = mass @ level_chances(p, logit)
            exact[0] += spared
            assert_allclose(chances[name][LEVELS[name]], exact, atol=0.01)
            assert forecast.loc[name, "mean"] == pytest.approx(exact @ LEVELS[name], abs=0.03)
            continue
        g = special.expit(logit)
        healthy, mass = (g, mass) if case.form == "smooth" else ([0, 1], [mass @ (1 - g), mass @ g])
        means, mass = continuous_mean(p, age, x, np.append(healthy, 1)), np.append(mass, spared)
        ends = forecast.loc[name, ["lower", "median", "upper"]].to_numpy(float)[:, None]
        assert_allclose(
            stats.norm.cdf(ends, means, p.noise_sd) @ mass, [0.05, 0.5, 0.95], atol=0.01
        )
        assert forecast.loc[name, "mean"] == pytest.approx(mass @ means, abs=0.05 * p.noise_sd)


def test_level_probabilities_sum_to_one_and_match_the_simulator(case):
    n = 6000
    design = pd.DataFrame({"subject": range(n), "age": 66.0, "x": 1, **dict.fromkeys(NAMES, 2)})
    drawn = case.fit.simulate(build(design), seed=1).to_frame()
    nobody, at = build(design[:1]).first_visits(0), design.loc[:0, ["subject", "age"]]
    chances = case.fit.level_probabilities(nobody, at)
    assert_allclose(chances.groupby("marker")["probability"].sum(), 1, atol=1e-6)
    for row in chances.itertuples():
        assert (drawn[row.marker] == row.level).mean() == pytest.approx(row.probability, abs=0.025)
    for row in case.fit.forecast(nobody, at).itertuples():
        assert drawn[row.marker].mean() == pytest.approx(row.mean, abs=0.05 * row.sd)
        assert drawn[row.marker].std() == pytest.approx(row.sd, rel=0.04)


def test_simulated_resilience_lasts_for_life(case):
    ages = {"subject": np.repeat(range(3000), 2), "age": [200.0, 201.0] * 3000, "x": 0}
    drawn = case.fit.simulate(build(pd.DataFrame(ages | dict.fromkeys(NAMES, 2))), seed=2)
    normal = drawn.to_frame()["gait"].eq(0).to_numpy().reshape(-1, 2)
    assert (normal[:, 0] == normal[:, 1]).all()
    share = special.expit(case.table.loc["gait", "resilience"])
    assert normal.mean() == pytest.approx(share, abs=0.02)


def test_fitted_scores_are_the_forecasts_of_the_visits_themselves(case):
    cohort = case.cohort.select(range(5)).with_markers(["gait", "memory"])  # two are absent
    means = case.fit.forecast(cohort, cohort.visits)["mean"].to_numpy().reshape(-1, 4)
    assert_allclose(case.fit.fitted(cohort)[NAMES], means, atol=0.05)


def test_column_order_units_and_a_random_start_give_the_same_factors(case):
    frame = case.frame.assign(memory=case.frame["memory"] * 100 + 7).sample(frac=1, random_state=0)
    cohort = build(frame, MARKERS[::-1])
    refit = case.fit.model.fit(cohort, seed=5, jitter=0.3)
    assert_allclose(refit.loadings().loc[NAMES], case.loadings, atol=0.5)
    few = range(50)
    factors = case.fit.factors(case.cohort.select(few))
    assert_allclose(refit.factors(cohort.select(few)), factors, atol=0.15)


def test_a_level_that_was_not_seen_in_training(case):
    frame = case.frame[case.frame["gait"] != 2][:600]
    at = pd.DataFrame({"subject": [0], "age": [70.0]})
    with pytest.raises(dc.DataError, match=r"'gait' has 2.0 for subject \d+.* only the levels"):
        case.fit.model.draw(build(frame), seed=0).forecast(case.cohort, at)
    declared = [replace(MARKERS[0], levels=LEVELS["gait"]), *MARKERS[1:]]
    fit = case.fit.model.fit(build(frame, declared), seed=0)
    assert np.isfinite(fit.summary()["estimate"]).all()
    assert np.isfinite(fit.log_likelihood(case.cohort.select(range(30)))).all()
    assert 0 < fit.level_probabilities(case.cohort, at)["probability"][2] < 0.02
    with pytest.raises(dc.DataError, match=r"'gait' has 3.0 .* not among its levels"):
        build(frame.assign(gait=3), declared)


@pytest.fixture(scope="module")
def one_modality():
    frame = simulate("smooth", 300, seed=1, loadings=LOADINGS * [1, 0, 0])
    return build(frame, [replace(m, modality=None) for m in MARKERS])


def test_bic_prefers_one_shared_factor_to_as_many_as_there_are_markers(one_modality):
    choice, fits = dc.choose_n_shared(one_modality, [1, 4])
    assert choice["chosen"].tolist() == [True, False]
    assert choice["parameters"].diff().iloc[-1] == 10 - 4  # a full covariance of four onsets
    assert_allclose(choice["bic"], choice["parameters"] * np.log(300) - 2 * choice["elbo"])
    assert fits[1].factors(one_modality).columns.tolist() == ["shared_1"]
    assert np.isfinite(fits[4].factors(one_modality)).all(axis=None)


@pytest.mark.parametrize("anchors", [None, ["volume", "gait"]])
def test_any_rotation_of_the_factors_is_undone(one_modality, anchors):
    fit = dc.MEFF(n_shared=2, anchors=anchors).draw(one_modality, seed=0)
    layout = fit.composition.layout
    loading = layout.values(fit.theta).loading
    for seed in range(4):
        turned = layout.changed(
            fit.theta, loading=loading @ stats.ortho_group.rvs(2, random_state=seed)
        )
        assert_allclose(
            layout.values(fit.composition.canonical(turned)).loading, loading, atol=1e-12
        )
    if anchors:
        triangle = fit.loadings().loc[anchors].to_numpy()
        assert triangle[0, 1] == pytest.approx(0, abs=1e-9)
        assert (triangle.diagonal() > 0).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_shared": 5}, "4 markers cannot support 5"),
        ({"n_shared": 0}, "no factors"),
        ({"n_shared": -1}, "n_shared must be"),
        ({"continuous": "step"}, "'smooth' or 'mixture'"),
        ({"n_shared": 2, "anchors": ["gait"]}, "2 different anchors"),
        ({"anchors": ["gate"]}, "no marker 'gate'"),
    ],
)
def test_impossible_settings_are_refused(one_modality, settings, message):
    with pytest.raises(dc.DataError, match=message):
        dc.MEFF(**settings).fit(one_modality)
