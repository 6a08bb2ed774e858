"""The extended model with one ingredient changed at a time, on the development cohorts.

It takes about half an hour on one core. ``python benchmarks/ingredients.py 2`` uses two.
"""

from functools import partial

import numpy as np
import pandas as pd
from forecasts import DEVELOPMENT, HISTORIES, interval, job, log_errors
from harness import kept, n_jobs, records, write

import diseasecourse as dc
from diseasecourse import evaluation as ev
from diseasecourse.parallel import parallel_map

#: Each change, and the cohorts in which it changes anything.
CHANGES = {
    "No correlation": ({"correlated": False}, DEVELOPMENT),
    "No offsets": ({"offsets": False}, DEVELOPMENT),
    "No entry": ({"entry": False}, DEVELOPMENT),
    "No drift": ({"drift": False}, DEVELOPMENT),
    "Plain noise": ({"robust_noise": False}, DEVELOPMENT),
    "No bounds": ({"bounded": False}, ["paquid"]),
    "No hazard": ({"hazard": False}, ["pbc"]),
    "Age as the clock": ({"clock": "age"}, DEVELOPMENT),
    "Two subtypes": ({"n_subtypes": 2}, DEVELOPMENT),
}


def changed(pair):
    change, name = pair
    models = {change: dc.ExtendedSigmoidModel(**CHANGES[change][0])}
    run = partial(ev.benchmark, models, name, history=HISTORIES, distribution=False)
    return kept(f"ingredients-{name}-{change}", run).assign(cohort=name)


def ratios(cells):
    """Yield each change's error over the default's, as a geometric mean of a cohort's markers."""
    rng = np.random.default_rng(0)
    for name, own in cells.groupby("cohort", sort=False):
        who, subjects = pd.factorize(own["subject"])
        n = len(subjects)
        draws = [np.ones(n), *rng.multinomial(n, np.full(n, 1 / n), 500)]
        errors = pd.DataFrame(log_errors(own, draw[who]).unstack().mean(axis=1) for draw in draws)
        for change in own["method"].unique()[1:]:
            yield {"cohort": name, "change": change} | interval(errors[change] - errors["Extended"])


if __name__ == "__main__":
    pairs = [(change, name) for change, (_, names) in CHANGES.items() for name in names]
    parts = [job((name, "Extended")) for name in DEVELOPMENT]
    cells = pd.concat([*parts, *parallel_map(changed, pairs, n_jobs=n_jobs())], ignore_index=True)
    cells = cells.replace({"method": {"Extended, uncorrected": "No correction"}})
    write("ingredients", {"ratios": records(pd.DataFrame(ratios(cells)))})
