"""The slowing that each model finds in PBC, once half its patients progress at half speed.

Those patients' visits are spread over twice the time, and cut off where the longest record ends.

It takes about two minutes on one core.
"""

from harness import write
from treatment import MODELS

import diseasecourse as dc
from diseasecourse.evaluation import benchmark_cohort


def planted():
    real = benchmark_cohort("pbc")
    frame = real.to_frame()
    entry, arm = frame.groupby("subject")["age"].transform("min"), frame["subject"] % 2
    years = (frame["age"] - entry) * (1 + arm)
    frame = frame.assign(age=entry + years, arm=arm)[years <= (frame["age"] - entry).max()]
    roles = {"markers": real.markers, "covariates": real.covariates, "treatment": "arm"}
    return dc.Cohort.from_frame(frame, subject="subject", age="age", **roles)


if __name__ == "__main__":
    effects = {name: model.fit(planted()).treatment_effect() for name, model in MODELS.items()}
    write("planted_slowing", {"slowing": {n: dict(e.loc["slowing"]) for n, e in effects.items()}})
