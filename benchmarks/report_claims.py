"""What the report claims in simulated cohorts: with no effect at all, and with planted ones.

Every cohort has a trial's two arms, a category and a number as covariates, and three markers. Half
have two competing events. The report's own steps choose the model and write the findings, with the
study file's defaults. A claim is a clear difference for a covariate or for treatment, in the
markers or in the rate of an event, or more than one subtype.

It takes about twenty minutes on one core. ``python benchmarks/report_claims.py 2`` uses two.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from harness import kept, n_jobs, records, write

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import SPREADS, course_design
from diseasecourse.parallel import parallel_map
from diseasecourse.report.analysis import analyse
from diseasecourse.report.answers import answers
from diseasecourse.report.plan import make_plan

SUBJECTS, MARKERS = 120, ["A", "B", "D"]
N_NULL, SHIFT, SLOWING = 40, 0.25, 0.4
PLANTED = [(1, False), (-1, False), (1, False), (-1, False), (1, True), (-1, True)]


def cohort_of(seed, sign=0, subtypes=False):
    """Return a cohort in which treatment slows, and men have a higher A, if ``sign`` is 1."""
    process, events = list(SPREADS)[seed % 3], seed % 2 == 0 and not subtypes
    drawn = course_design(
        SUBJECTS, seed, process, slowing=sign * SLOWING, subtypes=subtypes, events=events
    ).cohort
    rng, frame = np.random.default_rng([seed, 1]), drawn.to_frame()
    sex, schooling = rng.choice(["f", "m"], SUBJECTS), rng.normal(12, 3, SUBJECTS).round()
    frame = frame.assign(sex=sex[frame["subject"]], schooling=schooling[frame["subject"]])
    frame["A"] += sign * SHIFT * (frame["sex"] == "m")
    outcome = {}
    if events:
        frame = frame.join(drawn.follow_up.fillna({"cause": "none"}), on="subject")
        causes = {name: name for name in ("death", "transplant")}
        outcome = {"end": "end", "event": "cause", "causes": causes}
    cohort = dc.Cohort.from_frame(
        frame.assign(treated=drawn.treatment),
        subject="subject",
        age="age",
        markers=[drawn.marker(name) for name in MARKERS],
        covariates=["sex", "schooling"],
        treatment="treated",
        **outcome,
    )
    return replace(cohort, synthetic=True)


def claims(job):
    analysis = analyse(make_plan(cohort_of(*job)), folds=3, seed=0)
    tables = {one.table.name: one.table.frame for one in answers(analysis) if one.table}
    empty = pd.DataFrame(columns=["kind", "covariate", "marker", "effect", "estimate", "clear"])
    effects, treatment, ratios = (
        tables.get(name, empty).query("clear == True")
        for name in ("effects", "treatment", "hazard_ratios")
    )
    return {
        **dict(zip(["seed", "sign", "planted_subtypes"], job, strict=True)),
        "model": analysis.chosen,
        "answered": analysis.best.covariance is not None,
        "covariate": bool(len(effects)) or "covariate" in set(ratios["kind"]),
        "treatment": bool(len(treatment)) or "treatment" in set(ratios["kind"]),
        "subtypes": analysis.best.composition.n_classes > 1,
        "shift": effects.query("covariate == 'sex' and marker == 'A'")["estimate"].mean(),
        "slowing": treatment.query("effect == 'Slowing, in %'")["estimate"].mean(),
    }


def stored(job):
    return kept(f"report_claims_{job[0]}", lambda: claims(job))


if __name__ == "__main__":
    jobs = [(8000 + k, 0, False) for k in range(N_NULL)]
    jobs += [(9100 + k, *planted) for k, planted in enumerate(PLANTED)]
    found = pd.DataFrame(parallel_map(stored, jobs, n_jobs=n_jobs()))
    null, kinds = found[found["sign"] == 0], ["covariate", "treatment", "subtypes"]
    write(
        "report_claims",
        {
            "subjects": SUBJECTS,
            "null": {
                "cohorts": len(null),
                "answered": int(null["answered"].sum()),
                "any_claim": int(null[kinds].any(axis=1).sum()),
                **{kind: int(null[kind].sum()) for kind in kinds},
                "models": null["model"].value_counts().to_dict(),
            },
            "truth": {"shift": SHIFT, "slowing": 100 * SLOWING},
            "planted": records(found[found["sign"] != 0]),
        },
    )
