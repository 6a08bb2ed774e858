"""Training and scoring as a user meets them: awkward cohorts, refusals, restarts and intervals."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import special

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design
from diseasecourse.fits import scoring

AT = pd.DataFrame({"subject": [7, 2, 7, 7], "age": [90.0, 60.5, 70.0, 70.0]}, index=[5, 5, 1, 0])
COLUMNS = ["subject", "age", "marker", "mean", "median", "mode", "sd", "lower", "upper"]


def assert_sensible(forecast):
    assert forecast.columns.tolist() == COLUMNS
    assert np.isfinite(forecast[COLUMNS[3:]]).all(axis=None)
    assert forecast["median"].between(forecast["lower"], forecast["upper"]).all()
    scores = forecast.loc[forecast["marker"] == "b", ["mean", "mode", "lower", "upper"]]
    assert ((scores >= 0) & (scores <= 30)).all(axis=None)


def test_a_forecast_echoes_its_rows_in_the_users_order_of_markers(fit, cohort):
    forecast = fit.forecast(cohort, AT)
    assert_sensible(forecast)
    assert forecast["marker"].tolist() == ["c", "b", "a"] * 4
    assert_frame_equal(forecast.loc[::3, ["subject", "age"]].set_axis(AT.index), AT)
    quantiles = fit.quantiles(cohort, AT, [0.05, 0.5, 0.95])["value"].to_numpy().reshape(-1, 3)
    score = (forecast["marker"] == "b").to_numpy()
    quantiles[score, 1] = quantiles[score, 1].round()
    assert_allclose(quantiles, forecast[["lower", "median", "upper"]], atol=1e-9)
    assert (forecast.loc[score, "mode"] % 1 == 0).all()
    assert forecast["mode"].between(forecast["lower"], forecast["upper"]).all()


def test_years_count_from_the_latest_measurement(fit, cohort):
    latest = cohort.to_long().groupby("subject")["age"].max()[AT["subject"]].to_numpy()
    found = fit.forecast(cohort, AT[["subject"]].assign(years=[1, 2, 3, 0]))
    assert found.columns.tolist()[:3] == ["subject", "years", "age"]
    expected = fit.forecast(cohort, AT.assign(age=latest + np.array([1, 2, 3, 0])))
    assert_frame_equal(found.drop(columns="years"), expected)
    with pytest.raises(dc.DataError, match="Subject 7 has no visit"):
        fit.forecast(cohort.first_visits(0), AT[["subject"]].assign(years=1))
    with pytest.raises(dc.DataError, match="given must be"):
        fit.forecast(cohort, AT, given="dead")


def test_a_subjects_forecast_depends_on_nobody_else_nor_on_the_blocks(fit, cohort, monkeypatch):
    at = pd.DataFrame({"subject": np.random.default_rng(0).integers(0, 120, 70), "age": 80.0})
    together, onsets = fit.forecast(cohort, at), fit.onsets(cohort)
    alone = fit.forecast(cohort.select(at["subject"][0]), at[:1])
    assert_frame_equal(alone, together[:3], atol=1e-3)
    monkeypatch.setattr(scoring, "_NUMBERS_PER_NODE", 1)
    assert_frame_equal(fit.forecast(cohort, at), together, atol=1e-3)
    assert_frame_equal(fit.onsets(cohort), onsets, atol=1e-3)


def test_asking_for_nothing_gives_empty_tables(fit, cohort):
    assert fit.forecast(cohort, AT[:0]).columns.tolist() == COLUMNS
    assert fit.forecast(cohort, AT[:0]).empty
    assert fit.probability_worse(cohort, AT[:0], "b", 24).empty
    assert fit.onsets(cohort.select([])).shape == (0, 3)


def test_with_no_history_a_subject_gets_the_prior(fit, cohort):
    nobody = cohort.first_visits(0)
    assert_sensible(fit.forecast(nobody, AT))
    assert_allclose(fit.log_likelihood(nobody), 0, atol=1e-3)
    summary = fit.summary(covariates={"x": "f"}).set_index("parameter")
    male = nobody.covariate_values[["x"]].to_numpy() == "m"
    expected = summary["estimate"]["onset"].to_numpy() + summary["estimate"]["onset_effect"] * male
    assert summary["covariate"]["onset_effect"] == "x=m"
    assert_allclose(fit.onsets(nobody), expected, atol=0.01)


def test_an_absent_marker_is_the_same_as_an_empty_one(fit, cohort, frame, build):
    absent = fit.forecast(cohort.with_markers(["a", "c"]), AT)
    assert_sensible(absent)
    assert_frame_equal(absent, fit.forecast(build(frame.assign(b=None)), AT))


def test_a_whole_number_score_is_worse_than_24_from_23_down(fit, cohort):
    def worse(threshold):
        return fit.probability_worse(cohort.first_visits(0), AT[2:3], "b", threshold)["probability"]

    assert worse(24).item() == worse(23.2).item() > worse(23).item()
    cut = fit.quantiles(cohort.first_visits(0), AT[2:3], worse(24).tolist())["value"][1]
    assert cut == pytest.approx(23.5, abs=0.1)
    assert (worse(0).item(), worse(31).item()) == (0, 1)


def test_categories_fit_as_their_indicator_does(fit, frame, build):
    numeric = dc.SigmoidModel().fit(build(frame.assign(x=frame["x"] == "m")), seed=0)
    assert_allclose(numeric.summary()["estimate"], fit.summary()["estimate"], rtol=1e-6)


@pytest.mark.parametrize("numeric", [False, True])
def test_a_missing_covariate_takes_the_mode_or_mean_and_is_counted(frame, build, numeric):
    frame = frame.assign(x=(frame["x"] == "m").astype(float)) if numeric else frame
    gaps = frame.assign(x=frame["x"].mask(frame["subject"].isin([2, 7])))
    known = gaps.groupby("subject")["x"].first().dropna()
    filled = gaps.fillna({"x": known.mean() if numeric else known.mode()[0]})
    fit = dc.SigmoidModel().fit(build(gaps), seed=0)
    assert fit.diagnostics.imputed == 2
    assert_frame_equal(fit.forecast(build(gaps), AT), fit.forecast(build(filled), AT))


def long_record(frame):
    ages, rng = np.linspace(60, 90, 500), np.random.default_rng(0)
    a, b, c = rng.normal(special.expit(0.3 * (ages - np.array([[70], [75], [80]]))), 0.05)
    visits = {"subject": 500, "age": ages, "a": a, "b": (29 - 28 * b).round().clip(0, 30), "c": c}
    return pd.concat([frame, pd.DataFrame(visits).assign(x="f")])


AWKWARD = {
    "single visits": lambda f: f.groupby("subject").head(1),
    "all at one age": lambda f: f.groupby("subject").head(1).assign(age=70.0),
    "two subjects": lambda f: f[f["subject"].isin([2, 7])],
    "a constant covariate": lambda f: f.assign(x=1.0),
    "a marker seen twice": lambda f: f.assign(c=f["c"].where(f.index < 2)),
    "an outlier": lambda f: f.assign(a=f["a"].mask(f.index == 9, 1e6)),
    "one subject with 500 visits": long_record,
}


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_cohorts_fit_and_forecast(frame, build, case):
    cohort = build(AWKWARD[case](frame))
    fit = dc.SigmoidModel().fit(cohort, seed=0)
    assert fit.diagnostics.converged
    summary = fit.summary()
    assert (np.isfinite(summary["estimate"]) == (summary["reason"] == "")).all()
    assert_sensible(fit.forecast(cohort, AT))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": 3.0}, "Marker 'a' is always 3"),
        ({"c": None}, "Marker 'c' is never observed"),
        ({"x": None}, "Covariate 'x' is never observed"),
        ({"x": lambda f: "site " + f["subject"].astype(str)}, "Covariate 'x' has 120 categories"),
    ],
)
@pytest.mark.parametrize("model", ["SigmoidModel", "MEFF", "ExtendedSigmoidModel"])
def test_what_cannot_be_learnt_is_refused(frame, build, model, change, message):
    cohort = build(frame.assign(**change))
    with pytest.raises(dc.DataError, match=message):
        getattr(dc, model)().fit(cohort, seed=0)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "adam"},
        {"refine": True, "method": "monte_carlo"},
        {"seed": -1},
        {"seed": 0.5},
        {"restarts": 0},
        {"max_iterations": 0},
        {"step_size": 0},
        {"step_size": "fast"},
        {"jitter": np.nan},
    ],
    ids=str,
)
def test_impossible_options_are_refused_by_name(cohort, options):
    with pytest.raises(dc.DataError, match=next(iter(options))):
        dc.SigmoidModel().fit(cohort, **options)


def test_impossible_questions_are_refused(fit, cohort, frame, build):
    stranger = dc.Cohort.from_frame(
        frame.assign(z=1), subject="subject", age="age", markers=[dc.Marker("z", "up")]
    )
    dosed = dc.SigmoidModel().draw(build(frame.assign(x=frame["subject"])), seed=0)
    questions = {
        "Subject 404 is not in": lambda: fit.forecast(cohort, AT.assign(subject=404)),
        "no column 'age'": lambda: fit.forecast(cohort, AT[["subject"]]),
        "needs an age": lambda: fit.forecast(cohort, AT.assign(age=None)),
        "'soon' for subject 7": lambda: fit.forecast(cohort, AT.assign(age="soon")),
        "must be finite": lambda: fit.forecast(cohort, AT.assign(age=np.inf)),
        "'age' has 1e.300 .* units": lambda: fit.forecast(cohort, AT.assign(age=1e300)),
        "'a' has .* check its units": lambda: fit.onsets(build(frame.assign(a=1e9))),
        "'x' has .* check its units": lambda: dosed.onsets(build(frame.assign(x=1e30))),
        "level must lie between": lambda: fit.forecast(cohort, AT, level=90),
        "Expected a Cohort": lambda: fit.forecast(frame, AT),
        "not DataFrame; use Cohort.from_frame": lambda: fit.model.fit(frame),
        "validation cohort": lambda: fit.model.fit(cohort, validation=cohort.first_visits(0)),
        "covariate 'x', which": lambda: fit.forecast(cohort.with_covariates([]), AT),
        "only the categories 'f', 'm'": lambda: fit.forecast(build(frame.assign(x="?")), AT),
        "none of the fit's markers": lambda: fit.forecast(stranger, AT),
        "no marker 'B'. Did you mean 'b'": lambda: fit.probability_worse(cohort, AT, "B", 24),
        "threshold must be": lambda: fit.probability_worse(cohort, AT, "b", np.nan),
        "ages must be": lambda: fit.curves([]),
        "seed must be": lambda: fit.simulate(cohort, seed=0.5),
        "call fit.with_uncertainty": fit.positions,
        "that the fit was trained on": lambda: fit.with_uncertainty(cohort.select(range(50))),
    }
    for message, ask in questions.items():
        with pytest.raises(dc.DataError, match=message):
            ask()


def test_a_fit_cut_short_warns_at_the_callers_line(cohort):
    with pytest.warns(dc.ConvergenceWarning, match="after 2 steps") as caught:
        fit = dc.SigmoidModel().fit(cohort, seed=0, max_iterations=2)
    assert caught[0].filename == __file__
    assert not fit.diagnostics.converged
    assert "NOT converged" in repr(fit)


@pytest.mark.filterwarnings("ignore::diseasecourse.ConvergenceWarning")
def test_the_best_start_is_kept_and_a_seed_repeats_it(cohort):
    training, held_out = cohort.select(range(80)), cohort.select(range(80, 120))

    def fit(**options):  # cut short, so that the starts end far apart
        return dc.SigmoidModel().fit(
            training, restarts=3, max_iterations=1, refine=False, **options
        )

    chosen = fit(seed=1, validation=held_out)
    merits = chosen.diagnostics.restarts
    assert len(set(merits)) == 3
    assert chosen.log_likelihood(held_out).sum() == pytest.approx(max(merits))
    own = fit(seed=1).diagnostics
    assert own.objective == pytest.approx(max(own.restarts), abs=np.ptp(own.restarts) / 10)
    assert fit(seed=1).diagnostics.restarts == own.restarts != fit(seed=2).diagnostics.restarts


def test_random_starts_reach_the_same_optimum(fit, cohort):
    refit = dc.SigmoidModel().fit(cohort, seed=3, jitter=0.5, restarts=2)
    assert np.ptp(refit.diagnostics.restarts) < 0.5
    assert_allclose(refit.ordering()["onset"], fit.ordering()["onset"], atol=0.2)


def test_a_fit_cannot_be_changed(fit):
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.theta = None
    with pytest.raises(ValueError, match="read-only"):
        fit.theta[0] = 1


def test_a_markers_name_stays_text_in_a_notebook(frame):
    name = "<b>$a$</b>"
    cohort = dc.Cohort.from_frame(
        frame.rename(columns={"a": name}),
        subject="subject",
        age="age",
        markers=dc.Marker(name, "up"),
    )
    assert "&lt;b&gt;$a$" in dc.SigmoidModel().draw(cohort, seed=0)._repr_html_()


def test_the_order_of_markers_gets_probabilities(fit, cohort):
    sure = fit.with_uncertainty(cohort)
    ordering, positions = sure.ordering(), sure.positions()
    assert_frame_equal(ordering[fit.ordering().columns], fit.ordering())
    assert ordering["onset"].between(ordering["lower"], ordering["upper"], "neither").all()
    before = ordering[["before_" + name for name in ordering["marker"]]].to_numpy()
    assert_allclose(before + before.T, 1 - np.eye(3))
    assert (before[np.triu_indices(3, 1)] > 0.5).all()
    assert_allclose(positions.sum(axis=0), 1)
    assert_allclose(positions @ [1, 2, 3], 1 + before.sum(axis=0))  # both give the mean place


def test_one_marker_and_no_covariates_can_be_forecast():
    cohort = sigmoid_design(100, seed=4).with_markers(["a"]).with_covariates([])
    forecast = dc.SigmoidModel().fit(cohort, seed=0).forecast(cohort, AT)
    assert np.isfinite(forecast[COLUMNS[3:]]).all(axis=None)


def test_a_fit_that_has_been_used_can_be_sent_to_another_process(fit):
    expected = fit.summary()
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).summary(), expected)


def test_an_onset_with_no_interval_has_no_chances_or_position(fit):
    covariance = 1e-4 * np.eye(len(fit.theta))
    covariance[0] = covariance[:, 0] = np.nan  # the onset of marker a
    unsure = dataclasses.replace(fit, covariance=covariance)
    table = unsure.ordering().set_index("marker")
    assert table["lower"].isna().to_dict() == {"a": True, "b": False, "c": False}
    assert table.loc["a", ["before_b", "before_c"]].isna().all()
    assert table.at["b", "before_c"] > 0.99
    with pytest.raises(dc.DataError, match="no position"):
        unsure.positions()
