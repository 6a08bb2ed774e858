"""What the allowances for real data cost on clean data: time, and intervals' width and coverage.

The comparison is with commit 4d738f8, the last without them, so it needs the git repository. The
two versions take turns, each in a fresh process that fits the same cohorts.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import in_fresh_process, records, timed, write

BEFORE = "4d738f8"
MODELS = {"sigmoid": "SigmoidModel", "meff": "MEFF", "extended": "ExtendedSigmoidModel"}
COHORTS = {150: 16, 1000: 3}  # of each size
WITH_INTERVALS = 150  # they cost several fits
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


def measure(source, model, cases):
    """Return a row a cohort. The first fit, which compiles, is timed and then repeated."""
    sys.path.insert(0, source)
    import diseasecourse as dc

    assert Path(dc.__file__).is_relative_to(source)
    markers, rows = [dc.Marker("a", "up"), dc.Marker("b", "down"), dc.Marker("c", "up")], []
    for index, (frame, truth) in enumerate([cases[0], *cases]):
        cohort = dc.Cohort.from_frame(
            frame, subject="subject", age="age", markers=markers, covariates=["x", "z1", "z2", "z3"]
        )
        fit, clock = timed(getattr(dc, model)().fit, cohort)
        row = {"case": f"{cohort.n_subjects:,} subjects" if index else "first fit", **clock}
        if index and cohort.n_subjects == WITH_INTERVALS:
            row |= intervals(fit.with_uncertainty(cohort), truth)
        rows.append(row)
    return rows


def main():
    from diseasecourse.evaluation.trait_designs import EFFECT, trait_design

    archive = subprocess.check_output(["git", "-C", ROOT, "archive", BEFORE, "src"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for process, model in MODELS.items():
            seeds = [(n, seed) for n, count in COHORTS.items() for seed in range(count)]
            designs = [trait_design("clean", n, seed, process) for n, seed in seeds]
            cases = [(d.cohort.to_frame(), dict(d.ordering) | {"effect": EFFECT}) for d in designs]
            for version, root in ("before", folder), ("now", ROOT):
                found = in_fresh_process(measure, str(Path(root, "src")), model, cases)
                rows += [{"model": process, "version": version, **row} for row in found]
    table = pd.DataFrame(rows).groupby(["model", "case", "version"], sort=False).mean()
    write(
        "clean_cost", {"before": BEFORE, "cohorts": COHORTS, "rows": records(table.reset_index())}
    )


if __name__ == "__main__":
    main()
