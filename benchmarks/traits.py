"""The three models, crossed with each trait of real data and three sizes of cohort.

Every replicate's counts are kept in results/traits.csv as it ends, so that a stopped run resumes.
Delete that file after a change to the models. Replicates run in rounds, so all cells fill evenly.
"""

import argparse
import os
import time
from itertools import product
from pathlib import Path

import joblib
import pandas as pd
from harness import records, write

from diseasecourse.evaluation.trait_designs import TRAITS
from diseasecourse.evaluation.trait_study import MODELS, replicate, shares

COUNTS = Path(__file__).parent / "results" / "traits.csv"
CELL = ["model", "trait", "subjects"]
#: Replicates in a round, by the number of subjects. Clean cohorts get twice as many.
ROUND = {30: 2, 150: 1, 1000: 1}


def run(model, trait, cases):
    """Return the counts for some sizes and seeds, which share their compiled code."""
    keys = [dict(zip([*CELL, "seed"], (model, trait, *case), strict=True)) for case in cases]
    return [key | replicate(*key.values()) for key in keys]


def main(rounds, models, sizes, minutes, jobs):
    os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
    rows = pd.read_csv(COUNTS).to_dict("records") if COUNTS.exists() else []
    done, deadline = (
        {tuple(row[k] for k in [*CELL, "seed"]) for row in rows},
        time.time() + 60 * minutes,
    )

    def pending():
        for number, model, trait in product(range(1, rounds + 1), models, TRAITS):
            times = 1 + (trait == "clean")
            seeds = {
                n: range((number - 1) * times * k, number * times * k) for n, k in ROUND.items()
            }
            cases = [(n, s) for n in sizes for s in seeds[n] if (model, trait, n, s) not in done]
            if cases and time.time() < deadline:
                yield joblib.delayed(run)(model, trait, cases)

    options = {"return_as": "generator_unordered", "batch_size": 1, "pre_dispatch": jobs}
    for found in joblib.Parallel(jobs, **options)(pending()):
        rows += found
        pd.DataFrame(rows).sort_values([*CELL, "seed"]).convert_dtypes().to_csv(COUNTS, index=False)
    counts = pd.DataFrame(rows)
    groupings = {"cells": CELL, "by_size": CELL[::2], "by_trait": CELL[:2]}
    write(
        "traits",
        {k: records(shares(counts, by).reset_index().round(3)) for k, by in groupings.items()},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--sizes", type=int, nargs="+", default=list(ROUND), choices=ROUND)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no more after")
    parser.add_argument("--jobs", type=int, default=2)
    main(**vars(parser.parse_args()))
