"""Leaspy beside our models: accuracy on the development cohorts.

Leaspy needs an environment of its own, whose Python this script takes from LEASPY_PYTHON:

    python -m venv leaspy-env && leaspy-env/bin/pip install "leaspy==2.1.*"
    LEASPY_PYTHON=leaspy-env/bin/python python benchmarks/against_leaspy.py

It takes about a quarter of an hour, most of it for Leaspy's ten fits.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from forecasts import DEVELOPMENT
from harness import records, write

import diseasecourse as dc
from diseasecourse import evaluation as ev

NAMES = {"subject": "ID", "age": "TIME"}


@dataclass
class Leaspy:
    """Leaspy's logistic model with our interface. Training is put off until the forecast."""

    train: dc.Cohort | None = None
    times: dict | None = None

    def fit(self, cohort, seed):
        return Leaspy(cohort)

    def ends(self):
        """Return each marker's best and worst value: its bounds, or else its training range."""
        frame = self.train.to_frame()
        ends = {
            marker.name: list(marker.bounds or frame[marker.name].agg(["min", "max"]))[
                :: marker.sign
            ]
            for marker in self.train.markers
        }
        return pd.DataFrame(ends).iloc[0], pd.DataFrame(ends).iloc[1]

    def forecast(self, history, at, level=0.9):
        best, worst = self.ends()
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for part, cohort in {"train": self.train, "history": history}.items():
                frame = cohort.to_frame().set_index(list(NAMES))[best.index].dropna(how="all")
                scaled = ((frame - best) / (worst - best)).clip(0, 1)
                scaled.rename_axis(index=NAMES).to_csv(folder / f"{part}.csv")
            at.rename(columns=NAMES).to_csv(folder / "at.csv", index=False)
            worker = Path(__file__).with_name("leaspy_worker.py")
            subprocess.run([os.environ["LEASPY_PYTHON"], worker, folder], check=True)
            scaled = pd.read_csv(folder / "forecast.csv")[best.index]
            self.times = json.loads((folder / "times.json").read_text(encoding="utf-8"))
        wide = at.reset_index(drop=True).join(best + scaled * (worst - best))
        table = wide.melt(list(NAMES), var_name="marker", value_name="median")
        missing = dict.fromkeys(["sd", "lower", "upper"], float("nan"))
        return table.assign(mean=table["median"], mode=table["median"], **missing)


def accuracy():
    models = {
        "Leaspy": Leaspy(),
        "Sigmoid": dc.SigmoidModel(),
        "Extended": dc.ExtendedSigmoidModel(),
    }
    parts = [ev.benchmark(models, name, distribution=False, n_jobs=2) for name in DEVELOPMENT]
    return {
        "accuracy": records(pd.concat(map(ev.score, parts))[["method", "marker", "cells", "mae"]]),
        "differences": records(pd.concat(ev.paired_differences(p, "Leaspy") for p in parts)),
    }


if __name__ == "__main__":
    write("against_leaspy", accuracy())
