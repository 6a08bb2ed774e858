"""Levels as words, causes of an event, and treatments."""

import pandas as pd
import pytest

import diseasecourse as dc
from diseasecourse.cohort.cohort import rebuilt

ROWS = pd.DataFrame({"ID": [1, 1, 2, 2, 3], "age": [71, 70, 60, 61, 65], "y": 1.0, "end": 80})


def cohort(columns, **options):
    options.setdefault("markers", [dc.Marker("y", "up")])
    return dc.Cohort.from_frame(ROWS.assign(**columns), subject="ID", age="age", **options)


def worded(*levels):
    return [dc.Marker("y", "up", kind="ordinal", levels=levels)]


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (("none", "mild", "very bad"), ["Very  Bad", "none", " mild", None, "none"]),
        (("none", "mild", "very bad"), [2, 0, 1, None, 0]),
        (("1", "2", "3+"), ["3+", 1, 2.0, None, "1"]),
    ],
)
def test_words_are_numbered_in_the_order_given(levels, cells):
    found = cohort({"y": cells}, markers=worded(*levels))
    assert found.to_long()["value"].tolist() == [0, 2, 1, 0]
    assert rebuilt(found, found.to_frame()).to_long().equals(found.to_long())


def test_words_that_cannot_be_placed_are_refused():
    with pytest.raises(dc.DataError, match=r"'mlid' for subject 3.*\(none, mild\)"):
        cohort({"y": ["none"] * 4 + ["mlid"]}, markers=worded("none", "mild"))
    with pytest.raises(dc.DataError, match="different words"):
        worded("mild", "Mild")


def test_causes_name_events_and_any_other_value_is_censoring():
    causes = {1: "transplant", "2": "death", 7: "other"}
    found = cohort({"s": [2, 2, 5, None, 1.0]}, end="end", event="s", causes=causes)
    assert found.follow_up["event"].tolist() == [1, 0, 1]
    assert found.follow_up["cause"].fillna("").tolist() == ["death", "", "transplant"]
    counts = {e.what.split()[-1]: e.count for e in found.account.entries if "ended" in e.what}
    assert counts == {"transplant": 1, "death": 1, "other": 0}


@pytest.mark.parametrize("name", ["CNSR", "censored", "os_censor", "OSCNSR", "isCensored"])
def test_a_column_named_for_censoring_needs_causes(name):
    columns = {name: [0, 0, 1, 1, 1]}
    with pytest.raises(dc.DataError, match="named for censoring"):
        cohort(columns, end="end", event=name)
    found = cohort(columns, end="end", event=name, causes={0: "death"})
    assert found.follow_up["event"].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["dead"] * 2 + ["alive"] * 3, {"event": "s", "causes": {"deda": "death"}}, "mean 'dead'"),
        ([1, 1, 0, 0, 0], {"event": "s", "causes": {2: "death"}}, "never '2'"),
        ([1, 2, 0, 0, 0], {"event": "s", "causes": {1: "a", 2: "b"}}, "one a subject"),
        ([1, 1, 0, 0, 0], {"event": "s", "causes": [1]}, "causes must"),
        ([1, 1, 2, 2, 2], {"treatment": "s"}, "name the treated arm"),
        ([1, None, 0, 0, 0], {"treatment": "s"}, "at their first visit"),
        (["a", "a", "b", "b", "b"], {"treatment": "s", "treated": "c"}, "never 'c'"),
        (0, {"treated": 1}, "needs treatment"),
    ],
)
def test_codes_that_could_mislead_are_refused(cells, options, message):
    with pytest.raises(dc.DataError, match=message):
        cohort({"s": cells}, end="end" if "event" in options else None, **options)


def test_treatment_follows_its_visits_and_a_blank_keeps_the_last_value():
    found = cohort({"s": ["Drug", "placebo", "drug", None, "x"]}, treatment="s", treated="drug")
    assert found.treatment.tolist() == [0, 1, 1, 1, 0]
    assert found.first_visits(1).select([1, 2]).treatment.tolist() == [0, 1]
    assert cohort({}).treatment is None


def test_an_arm_may_stand_on_the_row_of_enrolment():
    columns = {"age": [None, 70, 60, 61, 65], "y": [None, 1, 1, 1, 1], "s": [1, None, 0, 0, 0]}
    assert cohort(columns, treatment="s").treatment.tolist() == [1, 0, 0, 0]
