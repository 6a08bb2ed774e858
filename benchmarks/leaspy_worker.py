"""Runs in Leaspy's environment, for ``against_leaspy.py``. It does not import diseasecourse.

Each folder named on the command line holds train.csv, history.csv and at.csv, with markers scaled
to rise from 0 to 1. It gets forecast.csv and times.json.
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from leaspy.io.data import Data
from leaspy.models import LogisticModel

ITERATIONS = 2000

for folder in map(Path, sys.argv[1:]):
    train, history, at = (
        pd.read_csv(folder / f"{name}.csv", dtype={"ID": str})
        for name in ("train", "history", "at")
    )
    quiet = {"seed": 0, "progress_bar": False}
    began = time.perf_counter()
    model = LogisticModel(source_dimension=2, obs_models="gaussian-diagonal", dimension=3)
    model.fit(Data.from_dataframe(train), "mcmc_saem", n_iter=ITERATIONS, **quiet)
    fitted = time.perf_counter()
    people = model.personalize(Data.from_dataframe(history), "scipy_minimize", **quiet)
    typical = {"tau": model.parameters["tau_mean"].tolist(), "xi": [0.0], "sources": [0.0, 0.0]}
    for unmeasured in set(at["ID"]) - set(history["ID"]):
        people.add_individual_parameters(unmeasured, typical)
    forecast = model.estimate(pd.MultiIndex.from_frame(at), people)
    times = {"fit": fitted - began, "forecast": time.perf_counter() - fitted}
    forecast.to_csv(folder / "forecast.csv")
    about = {"version": version("leaspy"), "iterations": ITERATIONS}
    (folder / "times.json").write_text(json.dumps(times | about), encoding="utf-8")
