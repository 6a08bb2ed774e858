import pandas as pd
import pytest

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design
from diseasecourse.inference import stages


@pytest.mark.parametrize("refine", [True, False])
def test_a_first_fit_to_a_sample_starts_higher_and_ends_at_the_same_fit(monkeypatch, refine):
    cohort = sigmoid_design(450, seed=1).with_markers(["a"])
    plain = dc.SigmoidModel().fit(cohort, refine=refine)
    monkeypatch.setattr(stages, "_SAMPLE", 40)
    warmed = dc.SigmoidModel().fit(cohort, refine=refine)
    assert warmed.diagnostics.elbo[0] > plain.diagnostics.elbo[0]
    # Both stop within a small share of a standard error, which is about 0.4 years and 4%.
    pd.testing.assert_frame_equal(warmed.ordering(), plain.ordering(), rtol=0.01)
