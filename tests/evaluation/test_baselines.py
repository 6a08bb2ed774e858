import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from scipy.stats import norm

import diseasecourse as dc
from diseasecourse import evaluation as ev

EVERY = {
    **ev.paper_baselines({"sex": "sex"}, linear=True),
    "Last value": ev.LastValue(),
    "Boosting": ev.GradientBoosting(n_trees=5),
    "Tuned boosting": ev.GradientBoosting(n_trees=5, tuned=True),
    "Mixed model from entry": ev.MixedModel(entry=True),
}


def ask(subjects, ages):
    return pd.DataFrame({"subject": subjects, "age": ages})


def medians(fit, history, at, marker="a"):
    return fit.forecast(history, at).query("marker == @marker")["median"].tolist()


@pytest.mark.parametrize("name", EVERY)
def test_every_baseline_has_the_models_interface(name, frame, build):
    low, high = frame["a"].min(), frame["a"].max()
    cohort = build(frame, bounds=(low, high))
    fit = EVERY[name].fit(cohort, seed=0)
    at = ask([7, 3, 7], [500.0, -70.0, 75.0]).set_axis([5, 5, 1])
    for history in cohort, cohort.first_visits(0), cohort.with_markers(["b"]):
        forecast = fit.forecast(history, at)
        assert " ".join(forecast) == "subject age marker mean median mode sd lower upper"
        assert forecast["subject"].tolist() == [7, 7, 3, 3, 7, 7]
        assert forecast["marker"].tolist() == ["a", "b"] * 3
        assert forecast["median"].notna().all()
        assert forecast["median"][::2].between(low, high).all()
        assert forecast["lower"].notna().all() == name.startswith("Mixed model")
    assert fit.forecast(cohort, at[:0]).empty
    with pytest.raises(dc.DataError, match="Subject 99"):
        fit.forecast(cohort, ask([99], [70]))
    with pytest.raises(dc.DataError, match="needs an age"):
        fit.forecast(cohort, ask([1], [np.nan]))
    with pytest.raises(dc.DataError, match="level"):
        fit.forecast(cohort, at, level=90)
    with pytest.raises(dc.DataError, match="'b' is never observed"):
        EVERY[name].fit(build(frame.assign(b=np.nan)))


def test_the_papers_six_benchmarks():
    assert list(ev.paper_baselines({"male": "sex", "APOE4": "APOE"})) == [
        "Global sigmoid",
        "Sigmoid by sex",
        "Sigmoid by APOE",
        "Sigmoid by sex and APOE",
        "Mixed model",
        "Subject's line",
    ]


def test_own_history_baselines_by_hand():
    rows = ask([1, 1, 1, 1, 2, 3], [70, 71, 72, 73, 60, 60])
    rows["a"] = [1, 4, 3, np.nan, 9, np.nan]
    cohort = dc.Cohort.from_frame(
        rows, subject="subject", age="age", markers=[dc.Marker("a", "up")]
    )
    at = ask([1, 2, 3], [75, 65, 65])
    assert medians(ev.LastValue().fit(cohort), cohort, at) == [3, 9, 3.5]
    assert medians(ev.SubjectLine().fit(cohort), cohort, at) == pytest.approx([8 / 3 + 4, 9, 3.5])


def test_population_curves_recover_each_groups_own(frame, build):
    def truth(age, male):
        return np.where(male, 5 - 9 * expit(0.8 * (age - 68)), 30 * expit(0.3 * (age - 78)))

    cohort = build(frame.assign(a=truth(frame["age"], frame["sex"] == "m")))
    at = ask([0, 0, 1, 1], [65, 90, 65, 90])
    fit = ev.PopulationCurve(by=["sex"]).fit(cohort)
    assert medians(fit, cohort, at) == pytest.approx(truth(at["age"], at["subject"]), abs=1e-3)


@pytest.mark.parametrize("sex", [None, "x"])
def test_a_subject_in_no_known_group_gets_everyones_line(frame, build, cohort, sex):
    fit = ev.PopulationCurve("line", by=["sex"]).fit(cohort)
    expected = np.polyval(np.polyfit(frame["age"], frame["a"], 1), 80)
    assert medians(fit, build(frame.assign(sex=sex)), ask([0], [80])) == pytest.approx([expected])


def test_the_mixed_model_conditions_statsmodels_own_fit(frame, cohort):
    frame["t"] = (frame["age"] - 70) / 5
    own = smf.mixedlm("a ~ t + sex + dose", frame, groups="subject", re_formula="~t").fit()
    rows = frame[frame["subject"] == 7]
    z = np.column_stack([np.ones(5), rows["t"]])
    cov, prior = (
        z @ own.cov_re.to_numpy() @ z.T + own.scale * np.eye(5),
        own.predict(rows).to_numpy(),
    )
    gain = np.linalg.solve(cov[:2, :2], cov[:2, 4])
    mean = prior[4] + gain @ (rows["a"].to_numpy() - prior)[:2]
    expected = norm(mean, np.sqrt(cov[4, 4] - gain @ cov[:2, 4]))

    fit, history, at = ev.MixedModel().fit(cohort), cohort.first_visits(2), rows[4:]
    forecast = fit.forecast(history, at, level=0.8).iloc[0]
    assert forecast[["lower", "median", "upper"]].tolist() == pytest.approx(
        expected.ppf([0.1, 0.5, 0.9]), abs=2e-3
    )
    quantiles = fit.quantiles(history, at, [0.25, 0.99]).query("marker == 'a'")
    assert quantiles["value"].tolist() == pytest.approx(expected.ppf([0.25, 0.99]), abs=2e-3)


def test_the_mixed_model_can_count_from_entry(frame, cohort):
    frame["entry"] = frame.groupby("subject")["age"].transform("min")
    frame["t"] = frame["age"] - frame["entry"]
    formula = "a ~ t * (sex + dose + entry)"
    own = smf.mixedlm(formula, frame, groups="subject", re_formula="~t").fit(method="powell")
    found = medians(ev.MixedModel(entry=True).fit(cohort), cohort, frame)
    assert found == pytest.approx(own.fittedvalues.tolist(), abs=0.02)


def test_the_mixed_model_in_logs_is_that_of_the_logarithms(frame, build, cohort):
    skewed, at = build(frame.assign(a=np.exp(frame["a"] / 3))), ask([1, 2], [85, 85])
    found = ev.MixedModel(logs=True).fit(skewed).forecast(skewed, at).query("marker == 'a'")
    plain = ev.MixedModel().fit(cohort).forecast(cohort, at).query("marker == 'a'")
    columns = ["lower", "median", "upper"]
    np.testing.assert_allclose(3 * np.log(found[columns]), plain[columns], rtol=1e-3)
    np.testing.assert_allclose(
        found["mean"], np.exp(plain["mean"] / 3 + plain["sd"] ** 2 / 18), 1e-3
    )


def test_a_baseline_rounds_a_whole_number_score_as_a_model_does(frame, build):
    cohort, at = build(frame.assign(a=frame["a"].round())), ask([1, 2, 3], [85.3] * 3)
    found = ev.MixedModel().fit(cohort).forecast(cohort, at).query("marker == 'a'")
    assert (found["mean"] % 1 != 0).all() and (found["median"] == found["mean"].round()).all()


def test_tuning_finds_that_the_change_is_easier_to_learn_than_the_value(cohort):
    methods = {tuned: ev.GradientBoosting(n_trees=30, tuned=tuned) for tuned in (False, True)}
    cells = ev.cross_validate(methods, cohort.with_markers(["a"]), folds=2)
    plain, tuned = ev.score(cells)["mae"]
    assert tuned < 0.6 * plain


def test_the_mixed_model_ignores_units_and_redundant_covariates(frame, build, cohort):
    other = frame.assign(a=frame["a"] * 1e6, twice=2 * frame["dose"], same=1)
    other = build(other, covariates=["sex", "dose", "twice", "same"])
    at = ask([1, 2], [85, 85])
    assert np.divide(medians(ev.MixedModel().fit(other), other, at), 1e6) == pytest.approx(
        medians(ev.MixedModel().fit(cohort), cohort, at), rel=1e-3
    )


def test_the_mixed_model_needs_repeated_measurements(cohort):
    with pytest.raises(dc.DataError, match="too few repeated"):
        ev.MixedModel().fit(cohort.first_visits(1))


def test_boosting_forecasts_each_subject_from_their_own_latest_visits(frame, build, cohort):
    fit = ev.GradientBoosting(n_trees=20, max_visits=2).fit(cohort)
    at = ask([0, 1, 2], [85, 85, 85])
    together = medians(fit, build(frame.iloc[[0, 1, 2, 3, 5, 10, 11]]), at)
    apart = [
        medians(fit, build(frame.iloc[rows]), at[i : i + 1])[0]
        for i, rows in enumerate([[2, 3], [5], [10, 11]])
    ]
    assert together == apart
    assert len(set(together)) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_the_mixed_model_copes_when_subjects_do_not_differ(frame, build, seed):
    noise = np.random.default_rng(seed).normal(size=40)
    cohort = build(frame[:40].assign(a=noise), covariates=[]).with_markers(["a"])
    forecast = ev.MixedModel().fit(cohort).forecast(cohort.first_visits(0), cohort.visits)
    assert forecast["sd"].mean() == pytest.approx(noise.std(), rel=0.2)
