"""Entry, diagnoses that do not end follow-up, and spells of treatment."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import diseasecourse as dc
from diseasecourse.cohort.spells import spells, treated_share

ROWS = pd.DataFrame({"ID": np.repeat([1, 2, 3], 4), "age": np.tile([70, 71, 72, 74], 3), "y": 1})
CAUSES = {1: "dementia", 2: "death"}


def cohort(columns, **options):
    columns = {name: np.resize(np.repeat(v, 12 // np.size(v)), 12) for name, v in columns.items()}
    return dc.Cohort.from_frame(
        ROWS.assign(**columns), subject="ID", age="age", markers=[dc.Marker("y", "up")], **options
    )


def test_visits_may_follow_a_diagnosis_but_not_a_death():
    options = {"end": "end", "event": "s", "causes": CAUSES}
    columns = {"end": [71.5, 75, 73], "s": [1, 2, 0]}
    found = cohort(columns, terminal=["death"], **options)
    assert found.diagnoses == {"dementia"} and found.n_visits == 12
    assert found.follow_up["end"].tolist() == [71.5, 75, 73]
    with pytest.raises(dc.DataError, match=r"71.5 for subject 1.*set terminal to false"):
        cohort(columns, **options)
    with pytest.raises(dc.DataError, match=r"71.5 for subject 1"):
        cohort(columns | {"s": [2, 1, 0]}, terminal=["death"], **options)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"end": [2, 3, 5], "s": 1}, {"terminal": False}, "an age after entry"),
        ({"end": 80, "s": 1}, {"terminal": ["deth"], "causes": CAUSES}, "mean 'death'"),
        ({"end": 80, "s": 1, "e": [69, 71, 70]}, {"entry": "e"}, "71.0 for subject 2"),
    ],
)
def test_times_that_cannot_be_right_are_refused(columns, options, message):
    with pytest.raises(dc.DataError, match=message):
        cohort(columns, end="end", event="s", **options)


def test_entry_stays_with_its_subject():
    found = cohort({"e": [68, np.nan, 69.5]}, entry="e")
    assert found.select([3]).first_visits(1).entry.to_dict() == {3: 69.5}
    assert found.relabelled().entry["P0001"] == 68
    assert cohort({}).entry is None


def test_treatment_runs_from_a_visit_until_the_next():
    found = cohort({"t": [0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 0]}, treatment="t")
    none = [np.nan, np.nan]
    assert_array_equal(spells(found), [[none, none], [[70, 71], [72, np.inf]], [[71, 74], none]])
    assert_allclose(treated_share(found), [0, 0.75, 0.75])
    assert_allclose(treated_share(found.with_treatment(1)), 1)
    assert found.with_treatment(None).treatment is None
    with pytest.raises(dc.DataError, match="1 or 0"):
        found.with_treatment([1, 0])


def test_new_patients_may_all_be_on_placebo():
    assert not cohort({"t": "Placebo"}, treatment="t", treated="drug").treatment.any()
    with pytest.raises(dc.DataError, match="never 'drug'"):
        cohort({"t": "active"}, treatment="t", treated="drug")


def test_a_file_gives_entry_and_a_diagnosis(tmp_path):
    ROWS.assign(e=69, end=71, s=1).to_csv(tmp_path / "visits.csv", index=False)
    options = {"subject": "ID", "age": "age", "entry": "e", "end": "end", "event": "s"}
    found = dc.read_cohort(
        tmp_path / "visits.csv", markers=[dc.Marker("y", "up")], terminal=False, **options
    )
    assert (found.entry == 69).all() and found.diagnoses == {"event"}
