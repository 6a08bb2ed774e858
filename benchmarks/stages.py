"""Each model's stages against the truth, in cohorts simulated from each model's process.

It takes about five minutes on one core.
"""

import pandas as pd
from harness import records, write

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import course_design

SUBJECTS, COHORTS = 300, 5
MODELS = {
    "Sigmoid": (dc.SigmoidModel(), ["sigmoid", "extended"]),
    "MEFF": (dc.MEFF(), ["meff", "extended"]),
    "Extended": (dc.ExtendedSigmoidModel(calibrated=False), ["extended"]),
}


def scores(model, process, seed):
    """Yield the scores of one cohort's stages, from all five visits and from the first alone."""
    cohort, truth = course_design(SUBJECTS, seed, process)
    fit = model.fit(cohort)
    for visits in 5, 1:
        history, actual = cohort.first_visits(visits), truth["stage"] - (5 - visits)
        found, age = fit.stage(history), history.visits.groupby("subject")["age"].max()
        yield {
            "visits": visits,
            "correlation": found["stage"].corr(actual),
            "coverage": actual.between(found["lower"], found["upper"]).mean(),
            "age_alone": age.corr(actual),
        }


if __name__ == "__main__":
    rows = [
        {"model": name, "process": process, **row}
        for name, (model, processes) in MODELS.items()
        for process in processes
        for seed in range(1000, 1000 + COHORTS)
        for row in scores(model, process, seed)
    ]
    table = pd.DataFrame(rows).groupby(["model", "process", "visits"], sort=False).mean()
    write(
        "stages",
        {"subjects": SUBJECTS, "cohorts": COHORTS, "settings": records(table.reset_index())},
    )
