import numpy as np
import pandas as pd
import pytest

from diseasecourse import Cohort, DataError, Marker
from diseasecourse.cohort.covariates import CovariateEncoder


def build(**covariates):
    frame = pd.DataFrame(covariates).assign(age=70, y=1).rename_axis("id").reset_index()
    return Cohort.from_frame(
        frame, subject="id", age="age", markers=[Marker("y", "up")], covariates=list(covariates)
    )


TRAINING = build(site=["b", "b", "a", None], dose=[1, 5, None, None])


def test_a_models_columns_are_standardised_and_gaps_take_the_mean_or_mode():
    encoder = CovariateEncoder.for_model(TRAINING, TRAINING.subject_ids)
    assert [column.label for column in encoder.columns] == ["dose", "site=b"]
    site = (np.array([1, 1, 0, 1]) - 0.75) / np.sqrt(0.75 * 0.25)
    np.testing.assert_allclose(encoder.encode(TRAINING), np.column_stack([[-1, 1, 0, 0], site]))


@pytest.mark.parametrize(
    ("site", "dose", "refusal"), [("c", 3, "knows only the categories"), ("b", 1e6, "far beyond")]
)
def test_a_model_refuses_what_a_baseline_accepts(site, dose, refusal):
    new = build(site=[site, "a"], dose=[dose, None])
    with pytest.raises(DataError, match=refusal):
        CovariateEncoder.for_model(TRAINING, TRAINING.subject_ids).encode(new)
    assert CovariateEncoder.for_baseline(TRAINING).encode(new).tolist() == [[dose - 3, 0], [0, 1]]
