"""The extended model on the development cohorts: with every ingredient, and with each changed.

It takes about half an hour on one core. ``python benchmarks/ingredients.py 2`` uses two.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from forecasts import DEVELOPMENT, RAW, forecasts, log_errors
from harness import kept, n_jobs, records, write

import diseasecourse as dc
from diseasecourse.parallel import parallel_map

#: Each change, and the cohorts in which it changes anything.
CHANGES = {
    "None": ({}, DEVELOPMENT),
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
    model = dc.ExtendedSigmoidModel(**{"entry": True} | CHANGES[change][0])
    return kept(f"ingredients-{name}-{change}", partial(forecasts, name, change, model))


def ratios(cells):
    """Yield each change's error over that with none, as a geometric mean over the markers."""
    for name, own in cells.groupby("cohort", sort=False):
        errors = log_errors(own).groupby("method").mean()
        for change, kind in product(list(CHANGES)[1:], ["", RAW]):
            if change in errors:
                ratio = np.exp(errors[change + kind] - errors["None" + kind])
                yield {"cohort": name, "change": change, "corrected": not kind, "ratio": ratio}


if __name__ == "__main__":
    pairs = [(change, name) for change, (_, names) in CHANGES.items() for name in names]
    cells = pd.concat(parallel_map(changed, pairs, n_jobs=n_jobs()), ignore_index=True)
    write("ingredients", {"ratios": records(pd.DataFrame(ratios(cells)))})
