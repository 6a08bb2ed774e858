import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from diseasecourse import Cohort, DataError, Marker

NAN = np.nan
MARKERS = [
    Marker("MMSE", "down", bounds=(0, 30)),
    Marker("HIER", "up", kind="ordinal", levels=[0, 1, 2]),
]


def table(**changes):
    columns = {
        "ID": ["10", "9", "9", "9", "007"],
        "years": [80, 72, 70, 71, 65],
        "MMSE": [20, 25, 29, NAN, 30],
        "HIER": [2, 1, 0, 0, NAN],
        "sex": ["m", "f", None, "f", "f"],
        "weight": [90, 58, 60, 59, NAN],
        "until": [81, 75, 75, 75, 65],
        "died": [1, 0, 0, 0, 0],
        "state": ["AD", "MCI", "CN", "CN", "CN"],
    }
    return pd.DataFrame({**columns, **changes})


def build(frame=None, **options):
    defaults = {"markers": MARKERS, "covariates": ["sex"], "end": "until", "event": "died"}
    frame = table() if frame is None else frame
    return Cohort.from_frame(frame, **{"subject": "ID", "age": "years", **defaults, **options})


def test_visits_are_sorted_by_number_then_age_and_identifiers_stay_text():
    expected = pd.DataFrame(
        {
            "subject": ["007", "9", "9", "9", "10"],
            "age": [65.0, 70, 71, 72, 80],
            "MMSE": [30, 29, NAN, 25, 20],
            "HIER": [NAN, 0, 0, 1, 2],
            "sex": ["f", "f", "f", "f", "m"],
        }
    )
    cohort = build()
    assert_frame_equal(cohort.to_frame(), expected)
    assert (cohort.n_subjects, cohort.n_visits) == (3, 5)
    assert cohort.follow_up.to_numpy().tolist() == [[65, 0], [75, 0], [81, 1]]


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(st.permutations([0, 1, 2, 3, 4, 1, 5]))
def test_row_order_repeats_and_empty_rows_change_nothing(order):
    options = {"baseline_covariates": ["weight"], "subject_annotations": ["state"]}
    clean, messy = build(**options), build(table().reindex(order), **options)
    assert_frame_equal(messy.to_frame(), clean.to_frame())
    assert_frame_equal(messy.subjects, clean.subjects)
    assert messy.account.to_frame()["count"].tolist()[:4] == [7, 1, 1, 5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"MMSE": [20, "ill", 29, 1, 30]}, "'MMSE' has 'ill' for subject '9'.*not a number"),
        ({"MMSE": [np.inf, 25, 29, 1, 30]}, "'MMSE' has inf for subject '10'.*finite"),
        ({"MMSE": [20, 25, 29, 1, 31]}, "31.0 for subject '007'.*bounds, 0 to 30"),
        ({"MMSE": [-1, -1, -1, 1, 30]}, "2 more like it"),
        ({"HIER": [2, 1, 0.5, 0, 0]}, "0.5 for subject '9'.*levels"),
        ({"years": [80, 70, 70, 71, 65]}, "Subject '9' has two rows at age 70.*'MMSE'"),
        ({"years": [80, NAN, 70, 71, 65]}, "no value for subject '9'.*needs an age"),
        ({"years": [80, np.inf, 70, 71, 65]}, "'years' has inf"),
        ({"years": pd.date_range("2020", periods=5)}, "ages are in years"),
        ({"years": pd.Series(pd.date_range("2020", periods=5), dtype=object)}, "in years"),
        ({"sex": ["m", "m", "f", "f", "f"]}, "'sex' has 'm' for subject '9'.*baseline_covariates"),
        ({"sex": [1, 0, 0, 0, "x"]}, "'x' for subject '007'"),
        ({"ID": ["10", " ", "9", "9", "007"]}, "row 2 has values but no 'ID'"),
        ({"died": [2, 0, 0, 0, 0]}, "'died' has 2.0 for subject '10'"),
        ({"died": [NAN, 0, 0, 0, 0]}, "'died' has no value for subject '10'"),
        ({"until": [NAN, 75, 75, 75, 65]}, "age at the event"),
        ({"until": [81, 71, 71, 71, 65]}, "subject '9'.*after the last measurement"),
        ({"until": [81, 75, 76, 75, 65]}, "subject '9'.*differs"),
    ],
)
def test_bad_values_name_the_culprit(changes, message):
    with pytest.raises(DataError, match=message):
        build(table(**changes))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"age": "yeers"}, "no column 'yeers'.*Did you mean 'years'"),
        ({"markers": []}, "at least one Marker"),
        ({"markers": ["MMSE"]}, "at least one Marker"),
        ({"markers": [Marker(f"m{i}", "up") for i in range(501)]}, "limit of 500"),
        ({"covariates": ["MMSE"]}, "'MMSE' is used twice"),
        ({"event": None}, "both end"),
        ({"frame": table()[:0]}, "no rows"),
        ({"frame": table().rename(columns={"state": "MMSE"})}, "'MMSE' appears twice"),
        ({"frame": "visits.csv"}, "DataFrame, not str"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        build(**options)


def test_too_many_subjects_are_refused(monkeypatch):
    monkeypatch.setattr("diseasecourse.limits.MAX_SUBJECTS", 2)
    with pytest.raises(DataError, match="past the limit of 2 subjects"):
        build()


def test_one_name_or_marker_needs_no_list():
    cohort = build(markers=MARKERS[0], covariates="sex", baseline_covariates=None)
    assert list(cohort.to_frame()) == ["subject", "age", "MMSE", "sex"]


def test_constant_and_unobserved_markers_are_left_for_a_fit_to_refuse():
    assert build(table(MMSE=30, HIER=None)).describe()["observed"].tolist() == [5, 0]


def test_rows_of_one_visit_complete_each_other():
    cohort = build(table(years=[80, 72, 70, 70, 65], HIER=[2, 1, NAN, 2, 0]))
    assert cohort.select("9").to_frame().loc[0, ["MMSE", "HIER"]].tolist() == [29, 2]


def test_a_subject_without_visits_stays():
    cohort = build(table(years=[80, 72, 70, 71, NAN], MMSE=[20, 25, 29, 1, NAN]))
    assert (cohort.n_subjects, cohort.n_visits) == (3, 4)
    assert cohort.covariate_values.loc["007", "sex"] == "f"


def test_pandas_own_types_give_the_same_cohort():
    frame = table().convert_dtypes().astype({"sex": "category", "died": bool})
    assert_frame_equal(build(frame).to_frame(), build().to_frame())
    coded = build(table(sex=pd.Categorical([1, 2, 2, 2, 2])))
    assert coded.covariate_values["sex"].tolist() == ["2", "2", "1"]


def test_a_baseline_covariate_is_the_earliest_value_and_a_missing_one_is_counted():
    cohort = build(baseline_covariates=["weight"])
    np.testing.assert_array_equal(cohort.covariate_values["weight"], [NAN, 60, 90])
    assert cohort.account.entries[-2].what.startswith("missing weight")


def test_first_visits_hides_the_future():
    cohort = build()
    assert cohort.first_visits(2).to_frame()["age"].tolist() == [65, 70, 71, 80]
    assert cohort.first_visits(9).follow_up is None
    nothing = cohort.first_visits(0)
    assert (nothing.n_visits, nothing.to_long().empty) == (0, True)
    assert_frame_equal(nothing.covariate_values, cohort.covariate_values)
    for n in -1, 1.5:
        with pytest.raises(DataError, match="whole number"):
            cohort.first_visits(n)


@pytest.mark.parametrize(("n", "expected"), [(0, NAN), (1, NAN), (2, 59), (3, 59)])
def test_a_baseline_value_recorded_later_is_not_known_earlier(n, expected):
    cohort = build(table(weight=[90, 58, NAN, 59, 70]), baseline_covariates=["weight"])
    past = cohort.select(["9", "10"]).with_covariates(["weight", "sex"]).first_visits(n)
    np.testing.assert_array_equal(past.covariate_values["weight"], [expected, 90])
    assert past.covariate_values["sex"].tolist() == ["f", "m"]


def test_selection_keeps_every_table_in_step():
    cohort = build(subject_annotations=["state"], visit_annotations=["state"]).select(
        [10, "9", 9.0]
    )
    assert cohort.subjects["state"].to_dict() == {"9": "CN", "10": "AD"}
    assert cohort.visits["state"].tolist() == ["CN", "CN", "MCI", "AD"]
    assert cohort.follow_up["end"].to_dict() == {"9": 75, "10": 81}
    bare = cohort.without_annotations()
    assert (list(bare.subjects), list(bare.visits)) == ([], ["subject", "age"])


def test_unknown_names_are_refused():
    cohort = build()
    with pytest.raises(DataError, match="Subject 7 is not in the cohort"):
        cohort.select([7])
    with pytest.raises(DataError, match="Did you mean 'MMSE'"):
        cohort.with_markers(["mmse"])
    with pytest.raises(DataError, match="Did you mean 'sex'"):
        cohort.with_covariates(["Sex"])


def test_long_form_has_a_row_an_observed_cell():
    cells = build().with_markers(["HIER", "MMSE"]).select("9").to_long()
    assert cells[["visit", "marker", "value"]].to_numpy().tolist() == [
        [0, "HIER", 0],
        [0, "MMSE", 29],
        [1, "HIER", 0],
        [2, "HIER", 1],
        [2, "MMSE", 25],
    ]


def test_new_values_are_checked():
    cohort = build()
    changed = cohort.with_values(pd.DataFrame({"MMSE": [1, 2, 3, 4, 5]}, index=range(5, 10)))
    assert changed.to_frame()["MMSE"].tolist() == [1, 2, 3, 4, 5]
    with pytest.raises(DataError, match="bounds"):
        cohort.with_values(pd.DataFrame({"MMSE": [99] * 5}))
    with pytest.raises(DataError, match="each of 5 visits"):
        cohort.with_values(pd.DataFrame({"MMSE": [1]}))


def test_a_cohort_shares_nothing_with_its_caller():
    frame = table()
    cohort = build(frame)
    assert_frame_equal(frame, table())
    for copy in frame, cohort.to_frame(), cohort.covariate_values, cohort.follow_up, cohort.visits:
        copy.iloc[0, -1] = None
        copy.iloc[0, 0] = None
    assert_frame_equal(cohort.to_frame(), build().to_frame())
    assert_frame_equal(cohort.follow_up, build().follow_up)


def test_names_stay_text_in_a_notebook():
    name = "<script>x</script>"
    frame = table().rename(columns={"weight": name})
    with_marker = build(frame, markers=[Marker(name, "up")], source=name, synthetic=True)
    for page in (
        with_marker._repr_html_(),
        build(frame, baseline_covariates=name).account._repr_html_(),
    ):
        assert "<script>" not in page
        assert "&lt;script&gt;" in page
    assert "synthetic" in repr(with_marker)


def test_relabelling_changes_identifiers_and_nothing_else(pbc):
    renamed = pbc.relabelled()
    assert list(renamed.subject_ids[[0, -1]]) == ["P0001", "P0312"]
    assert renamed.to_frame().drop(columns="subject").equals(pbc.to_frame().drop(columns="subject"))
    assert renamed.select(["P0002"]).follow_up["end"].item() == pbc.follow_up.loc[2, "end"]
    assert renamed.first_visits(1).n_visits == 312


def test_dropping_visits_keeps_every_subject(pbc):
    young = pbc.with_visits(pbc.to_frame()["age"] < 40)
    assert young.n_subjects == 312
    assert young.n_visits == (pbc.visits["age"] < 40).sum() > 0
    with pytest.raises(DataError, match="each of 1945 visits"):
        pbc.with_visits([True])
