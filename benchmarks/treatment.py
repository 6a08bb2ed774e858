"""The slowing in simulated trials of 200, beside a linear mixed model; and in the cirrhosis trial.

Subjects differ in timing, pace and healthy level together, which only the extended model allows
for. The mixed model is of the mean of the four markers. It has a random intercept and slope, both
of which depend on the age at entry, and one term for the years on treatment.

It takes about half an hour on one core. ``python benchmarks/treatment.py 2`` uses two.
"""

import warnings

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from harness import n_jobs, records, write
from lifelines import CoxPHFitter

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import MARKERS, course_design
from diseasecourse.parallel import parallel_map

SUBJECTS = 200
MODELS = {
    "Sigmoid": dc.SigmoidModel(),
    "MEFF": dc.MEFF(),
    "Extended": dc.ExtendedSigmoidModel(calibrated=False),
}
DESIGNS = {
    "plain": {},
    "older arm": {"older_arm": 4},
    "not a sigmoid": {"shape": "ramp"},
    "later start": {"start": "later"},
    "older arm, not a sigmoid": {"older_arm": 4, "shape": "ramp"},
}
#: Model, design, true slowing, and number of trials.
PLAN = [
    *(("Sigmoid", design, 0.0, 70) for design in ("plain", "older arm", "not a sigmoid")),
    ("Sigmoid", "plain", 0.15, 30),
    ("Sigmoid", "older arm", 0.3, 20),
    ("Sigmoid", "not a sigmoid", 0.3, 60),
    ("Sigmoid", "later start", 0.3, 20),
    *((model, "older arm, not a sigmoid", 0.0, 10) for model in ("MEFF", "Extended")),
    *((model, "older arm, not a sigmoid", 0.3, 6) for model in ("MEFF", "Extended")),
]


def mixed_model_z(cohort):
    """Return the z statistic of a year on treatment. Above zero is a benefit."""
    frame = cohort.to_frame().assign(treated=cohort.treatment)
    entry = frame.groupby("subject")["age"].transform("min")
    frame = frame.assign(
        score=frame[list(MARKERS)].mean(axis=1),
        entry=entry - entry.mean(),
        years=frame["age"] - entry,
        exposure=frame.groupby("subject")["treated"].cumsum() - frame["treated"],
    )
    model = smf.mixedlm(
        "score ~ years * entry + exposure", frame, groups="subject", re_formula="years"
    )
    return -model.fit().tvalues["exposure"]


def trial(job):
    model, design, slowing, seed = job
    cohort = course_design(SUBJECTS, seed, "extended", slowing=slowing, **DESIGNS[design]).cohort
    with warnings.catch_warnings(action="ignore"):
        row = {"model": model, "design": design, "truth": slowing, "z": mixed_model_z(cohort)}
        try:
            return row | dict(MODELS[model].fit(cohort).treatment_effect().loc["slowing"])
        except dc.DataError:
            return row


def summarised(trials):
    """Return a row a setting. Shares are of the trials that gave an estimate."""
    trials = trials.assign(
        bias=trials["estimate"] - trials["truth"],
        coverage=trials["truth"].between(trials["lower"], trials["upper"]),
        significant=(trials["lower"] > 0) | (trials["upper"] < 0),
        mixed_significant=trials["z"].abs() > 1.96,
    )
    keys = ["model", "design", "truth"]
    given = trials.dropna(subset="estimate").groupby(keys, sort=False)
    table = given[["bias", "coverage", "significant", "mixed_significant"]].mean()
    counts = {"trials": trials.groupby(keys).size(), "estimated": given.size()}
    return table.assign(sd=given["estimate"].std(), **counts).reset_index()


def cirrhosis():
    """Return what a fit says of the real trial, and what simpler methods do."""
    cohort = dc.datasets.cirrhosis()
    fit = dc.ExtendedSigmoidModel(calibrated=False).fit(cohort)
    try:
        effect = {"effect": records(fit.treatment_effect().reset_index())}
    except dc.DataError as refusal:
        effect = {"refusal": str(refusal)}
    frame = cohort.to_frame().assign(treated=cohort.treatment)
    people = cohort.follow_up[["end", "event"]].assign(
        treated=frame.groupby("subject")["treated"].first()
    )
    cox = CoxPHFitter().fit(people, "end", "event").summary.loc["treated"]
    change = frame["prothrombin"] - frame.groupby("subject")["prothrombin"].transform("first")
    period = pd.cut(frame["age"], [0, 0.4, 0.75, 1.5, 2.5, 4, 6, np.inf]).rename("period")
    each = frame.assign(change=change).groupby(["treated", period, "subject"], observed=True)
    course = each[["age", "change"]].mean().groupby(["treated", "period"], observed=True)
    course = course.agg(years=("age", "mean"), change=("change", "mean"), se=("change", "sem"))
    return effect | {
        "subjects": cohort.n_subjects,
        "deaths": int(people["event"].sum()),
        "checks": records(fit.checks),
        "ratios": records(fit.summary().dropna(subset="hazard_ratio")),
        "cox": cox.filter(like="exp(coef)").round(5).tolist(),
        "course": records(course.reset_index().drop(columns="period")),
    }


if __name__ == "__main__":
    # No two trials share a seed, so that settings can be pooled.
    jobs = [
        (*setting[:3], 1000 * (1 + k) + i)
        for k, setting in enumerate(PLAN)
        for i in range(setting[3])
    ]
    real = cirrhosis()
    trials = pd.DataFrame(parallel_map(trial, jobs, n_jobs=n_jobs()))
    write(
        "treatment",
        {"subjects": SUBJECTS, "settings": records(summarised(trials)), "cirrhosis": real},
    )
