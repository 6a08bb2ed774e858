"""What the allowances for real data cost on clean data: time, and intervals' width and coverage.

The comparison is with commit 4d738f8, the last without them, so it needs the git repository. The
two versions fit the same cohorts in fresh processes. For timing they take turns, and each cohort's
least time counts, since other work on the machine can only add to it.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import in_fresh_process, records, timed, write

BEFORE = "4d738f8"
MODELS = {"sigmoid": "SigmoidModel", "meff": "MEFF", "extended": "ExtendedSigmoidModel"}
TIMED, TURNS = {150: 6, 1000: 3}, 3  # cohorts of each size, and how often each is timed
WITH_INTERVALS = {150: 16}
ROOT = Path(__file__).resolve().parents[1]


def intervals(fit, truth):
    """Return the mean width of each kind of 95% interval, and the share that hold the truth."""
    order = fit.ordering().set_index("marker").sort_index()
    effects = fit.summary().query("parameter == 'onset_effect'")
    true_effects = truth["effect"] * (effects["covariate"] == "x")
    kinds = {
        "onset": (order["lower"], truth["onset"], order["upper"]),
        "rate": (order["rate_lower"], truth["rate"], order["rate_upper"]),
        "effect": (effects["lower"], true_effects, effects["upper"]),
    }
    row = {}
    for name, (lower, true, upper) in kinds.items():
        row[name] = np.mean(upper - lower)
        row[f"{name}_held"] = np.mean((lower <= true) & (true <= upper))
    return row


def measure(source, model, cases, with_intervals):
    """Return a row a cohort."""
    sys.path.insert(0, source)
    import diseasecourse as dc

    assert Path(dc.__file__).is_relative_to(source)
    markers, rows = [dc.Marker("a", "up"), dc.Marker("b", "down"), dc.Marker("c", "up")], []
    for index, (frame, truth) in enumerate(cases):
        cohort = dc.Cohort.from_frame(
            frame, subject="subject", age="age", markers=markers, covariates=["x", "z1", "z2", "z3"]
        )
        fit, clock = timed(getattr(dc, model)().fit, cohort)
        if with_intervals:
            rows.append(intervals(fit.with_uncertainty(cohort), truth))
        else:
            case = f"{cohort.n_subjects:,} subjects" if index else "first fit"
            rows.append({"case": case, "cohort": index, **clock})
    return rows


def cases(process, counts):
    """Return clean cohorts as frames, each with its truth."""
    from diseasecourse.evaluation.trait_designs import EFFECT, trait_design

    seeds = [(n, seed) for n, count in counts.items() for seed in range(count)]
    designs = [trait_design("clean", n, seed, process) for n, seed in seeds]
    return [(d.cohort.to_frame(), dict(d.ordering) | {"effect": EFFECT}) for d in designs]


def compare(roots, counts, turns, with_intervals):
    """Return a row for each model, turn, version and cohort."""
    rows = []
    for process, _, version in product(MODELS, range(turns), roots):
        arguments = str(roots[version] / "src"), MODELS[process], cases(process, counts)
        found = in_fresh_process(measure, *arguments, with_intervals)
        rows += [{"model": process, "version": version, **row} for row in found]
    return pd.DataFrame(rows)


def main():
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", BEFORE, "src"])
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        roots = {"before": Path(folder), "now": ROOT}
        times = compare(roots, TIMED, TURNS, with_intervals=False)
        widths = compare(roots, WITH_INTERVALS, 1, with_intervals=True)
    keys = ["model", "version", "case"]
    least = times.groupby([*keys, "cohort"], sort=False).min()
    tables = {
        "times": least.groupby(keys, sort=False),
        "widths": widths.groupby(keys[:2], sort=False),
    }
    means = {name: records(groups.mean().reset_index()) for name, groups in tables.items()}
    write("clean_cost", {"before": BEFORE, "turns": TURNS, "cohorts": WITH_INTERVALS, **means})


if __name__ == "__main__":
    main()
