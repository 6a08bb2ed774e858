"""Runs in the peers' environment, for ``subtypes.py``. It does not import diseasecourse.

The command line names a folder and a peer. The folder holds visits.csv and middle.csv, and gets
result.json, with each subject's label.
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from bebms import run_bebms
from leaspy.io.data import Data
from leaspy.models import LogisticMultivariateMixtureModel

folder, peer = Path(sys.argv[1]), sys.argv[2]


def leaspy():
    visits = pd.read_csv(folder / "visits.csv", dtype={"subject": str})
    data = Data.from_dataframe(visits.rename(columns={"subject": "ID", "age": "TIME"}))
    quiet = {"seed": 0, "progress_bar": False}
    model = LogisticMultivariateMixtureModel(
        "mixture", n_clusters=2, source_dimension=2, obs_models="gaussian-diagonal", dimension=4
    )
    model.fit(data, "mcmc_saem", n_iter=2000, **quiet)
    result["fit_seconds"] = round(time.perf_counter() - began, 1)
    people = model.personalize(data, "scipy_minimize", **quiet).to_dataframe()
    return model.get_individual_probabilities(people)["cluster_label"]


def bebms():
    return run_bebms(str(folder / "middle.csv"), 2, output_dir=str(folder))[-1]


began, result = time.perf_counter(), {}
labels = {"Leaspy": leaspy, "bebms": bebms}[peer]()
result |= {"labels": list(map(int, labels)), "seconds": round(time.perf_counter() - began, 1)}
result["version"] = version(peer.lower())
(folder / "result.json").write_text(json.dumps(result), encoding="utf-8")
