"""Five-year risks for held-out PBC and PAQUID subjects: each model beside a landmark Cox model.

Every method sees the forecast benchmark's three markers, and the same covariates and five folds.
Risks are made after a subject's first visit, and after their third.

It takes about fifteen minutes on one core. ``python benchmarks/risks.py 2`` uses two.
"""

from harness import n_jobs, records, write

import diseasecourse as dc
from diseasecourse import evaluation as ev

METHODS = {
    "Landmark Cox": ev.LandmarkCox(),
    "Sigmoid": dc.SigmoidModel(hazard=True),
    "MEFF": dc.MEFF(hazard=True),
    "Extended": dc.ExtendedSigmoidModel(),
}


def scored(name, cohort):
    cohort = cohort.with_markers(ev.BENCHMARK_MARKERS[name])
    risks = ev.risk_folds(
        ev.fit_folds(METHODS, cohort, n_jobs=n_jobs()), cohort, history=[1, 3], years=[5]
    )
    return {
        "scores": records(ev.score_risks(risks, against="Landmark Cox")),
        "calibration": records(ev.risk_calibration(risks)),
    }


if __name__ == "__main__":
    cohorts = {"pbc": dc.datasets.pbc(causes=True), "paquid": dc.datasets.paquid(dementia=True)}
    write("risks", {name: scored(name, cohort) for name, cohort in cohorts.items()})
