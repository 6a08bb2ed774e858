"""Finding two subtypes, and finding none, in simulated cohorts; beside Leaspy's mixture and bebms.

The peers need an environment of their own, whose Python this script takes from PEER_PYTHON:

    python -m venv peer-env && peer-env/bin/pip install "leaspy==2.1.*" bebms tqdm
    PEER_PYTHON=peer-env/bin/python python benchmarks/subtypes.py

In the comparison, every method is told that there are two subtypes, and is timed in a fresh
process from after its imports until it has classed everyone. Leaspy sees all visits, and has the
settings of ``against_leaspy.py``. bebms has its defaults. It takes one visit a subject, so it sees
the middle one, and it needs controls: those whose true stage was then below −6 years.

It takes about twenty-five minutes on one core.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from harness import in_fresh_process, records, timed, write

import diseasecourse as dc
from diseasecourse.evaluation import benchmark_cohort
from diseasecourse.evaluation.course_designs import SPREADS, course_design, ideal_subtypes

SUBJECTS = 300
MODELS = {
    "Sigmoid": dc.SigmoidModel(),
    "MEFF": dc.MEFF(),
    "Extended": dc.ExtendedSigmoidModel(calibrated=False),
}
#: Model, process, and the numbers of cohorts with two subtypes and with none.
PLAN = [
    *(("Sigmoid", process, 2, 7) for process in SPREADS),
    ("MEFF", "meff", 1, 2),
    ("MEFF", "extended", 1, 2),
    ("Extended", "extended", 1, 2),
]


def accuracy(labels, truth):
    """Return the share classed rightly, whichever way round the two labels are."""
    same = ((labels == labels.iloc[0]) == (truth["subtype"] == 1)).mean()
    return max(same, 1 - same)


def choice(model, process, subtypes, seed):
    cohort, truth = course_design(SUBJECTS, seed, process, subtypes=subtypes)
    table, fits = dc.choose_n_subtypes(cohort, [1, 2], MODELS[model])
    chosen, by_bic = table["n_subtypes"][[table["chosen"].idxmax(), table["bic"].idxmin()]]
    row = {"model": model, "process": process, "truth": 1 + subtypes}
    row |= {"right": chosen == 1 + subtypes, "right_by_bic": by_bic == 1 + subtypes}
    if subtypes:
        row["accuracy"] = accuracy(fits[2].subtypes(cohort).idxmax(axis=1), truth)
        row["ideal"] = accuracy(ideal_subtypes(cohort, process), truth)
    return row


def pbc(model):
    """Return a model's choice on three liver tests, with the clock that its own fits favour."""
    cohort = benchmark_cohort("pbc")
    table, _ = dc.choose_n_subtypes(cohort, [1, 2], replace(MODELS[model], clock="entry"))
    return records(table)


def ours(cohort):
    model = dc.SigmoidModel(n_subtypes=2)
    labels, times = timed(lambda: model.fit(cohort).subtypes(cohort).idxmax(axis=1))
    return {"labels": labels.tolist(), "seconds": times["seconds"]}


def contest(process, seed):
    """Yield each method's accuracy and time on one cohort."""
    cohort, truth = course_design(SUBJECTS, seed, process, subtypes=True)
    found = {"Sigmoid": in_fresh_process(ours, cohort)}
    with tempfile.TemporaryDirectory() as name:
        frame = cohort.to_frame()
        frame.to_csv(Path(name, "visits.csv"), index=False)
        middle = frame.groupby("subject").nth(2).set_index("subject").drop(columns="age")
        middle = middle.assign(diseased=1 * (truth["stage"] - 2 >= -6))
        middle.to_csv(Path(name, "middle.csv"), index_label="participant")
        worker = Path(__file__).with_name("subtypes_worker.py")
        for peer in "Leaspy", "bebms":
            subprocess.run([os.environ["PEER_PYTHON"], worker, name, peer], check=True)
            found[peer] = json.loads(Path(name, "result.json").read_text(encoding="utf-8"))
    for method, result in found.items():
        right = accuracy(pd.Series(result.pop("labels")), truth)
        yield {"method": method, "process": process, "accuracy": right, **result}


if __name__ == "__main__":
    peers = [row for process in ("sigmoid", "extended") for row in contest(process, 1000)]
    rows = [
        choice(model, process, subtypes, 1000 * (1 + k) + seed)
        for k, (model, process, *counts) in enumerate(PLAN)
        for subtypes, count in zip([True, False], counts, strict=True)
        for seed in range(count)
    ]
    groups = pd.DataFrame(rows).groupby(["model", "process", "truth"], sort=False)
    table = groups.mean().assign(cohorts=groups.size()).reset_index()
    write(
        "subtypes",
        {
            "subjects": SUBJECTS,
            "settings": records(table),
            "peers": peers,
            "pbc": {"Sigmoid": pbc("Sigmoid")},
        },
    )
