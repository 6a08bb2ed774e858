"""The forecast benchmark, with the extended model's ingredients added one at a time."""

from itertools import pairwise

import pandas as pd
from harness import records, write

import diseasecourse as dc
from diseasecourse import evaluation as ev

STEPS = {
    "Correlated onsets": ["correlated"],
    "Offsets": ["offsets"],
    "Entry": ["entry"],
    "Drift": ["drift"],
    "Noise": ["robust_noise"],
    "Calibration": ["calibrated"],
    "Hazard": ["hazard"],
}


def ladder(has_follow_up):
    """Return the paper's model, then the extended one with more and more switched on."""
    models = {"Sigmoid": dc.SigmoidModel(clock="age")}
    switches = {name: False for names in STEPS.values() for name in names}
    for step, names in STEPS.items():
        if step != "Hazard" or has_follow_up:
            switches |= dict.fromkeys(names, True)
            models[step] = dc.ExtendedSigmoidModel(**switches)
    return models


def run(name):
    models = ladder(ev.benchmark_cohort(name).follow_up is not None)
    steps, peers = list(models), ev.strong_baselines()
    parts, default = {}, {"Sigmoid, learnt clock": dc.SigmoidModel()}
    for method, model in reversed((models | default | peers).items()):
        whole = method in (steps[0], *steps[-2:], *peers)  # CRPS costs as much again
        parts[method] = ev.benchmark({method: model}, name, distribution=whole)
        print(ev.score(parts[method]).round(4).to_string(header=False), flush=True)
    cells = pd.concat(parts.values(), ignore_index=True)
    gains = [
        ev.paired_differences(pd.concat([parts[before], parts[after]]), before)
        for before, after in pairwise(steps)
    ]
    shown = cells[cells["method"].isin([steps[0], steps[-1], "Mixed model"])]
    return {
        "steps": steps,
        "converged": bool(cells["converged"].all()),
        "scores": records(ev.score(cells)),
        "gains": records(pd.concat(gains)),
        "against_peers": records(
            ev.paired_differences(cells[cells["method"].isin([steps[-1], *peers])], steps[-1])
        ),
        "calibration": records(ev.calibration(shown)),
    }


if __name__ == "__main__":
    write("ingredients", {"cohorts": {name: run(name) for name in ev.BENCHMARK_MARKERS}})
