"""What the allowances for real data cost on clean data: the time to fit, and intervals' width.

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
SIZES, SEEDS = (150, 1000), range(3)
WITH_INTERVALS = 150  # they cost several fits
ROOT = Path(__file__).resolve().parents[1]


def measure(source, model, frames):
    """Return a row a cohort. The first fit, which compiles, is timed and then repeated."""
    sys.path.insert(0, source)
    import diseasecourse as dc

    assert Path(dc.__file__).is_relative_to(source)
    markers, rows = [dc.Marker("a", "up"), dc.Marker("b", "down"), dc.Marker("c", "up")], []
    for index, frame in enumerate([frames[0], *frames]):
        cohort = dc.Cohort.from_frame(
            frame, subject="subject", age="age", markers=markers, covariates=["x", "z1", "z2", "z3"]
        )
        fit, clock = timed(getattr(dc, model)().fit, cohort)
        row = {"case": f"{cohort.n_subjects:,} subjects" if index else "first fit", **clock}
        if index and cohort.n_subjects == WITH_INTERVALS:
            fit = fit.with_uncertainty(cohort)
            order, effects = fit.ordering(), fit.summary().query("parameter == 'onset_effect'")
            row["onset"] = np.mean(order["upper"] - order["lower"])
            row["rate"] = np.mean(order["rate_upper"] - order["rate_lower"])
            row["effect"] = np.mean(effects["upper"] - effects["lower"])
        rows.append(row)
    return rows


def main():
    from diseasecourse.evaluation.trait_designs import trait_design

    archive = subprocess.check_output(["git", "-C", ROOT, "archive", BEFORE, "src"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for process, model in MODELS.items():
            designs = [trait_design("clean", n, seed, process) for n in SIZES for seed in SEEDS]
            frames = [design.cohort.to_frame() for design in designs]
            for version, root in ("before", folder), ("now", ROOT):
                found = in_fresh_process(measure, str(Path(root, "src")), model, frames)
                rows += [{"model": process, "version": version, **row} for row in found]
    table = pd.DataFrame(rows).groupby(["model", "case", "version"], sort=False).mean()
    write("clean_cost", {"before": BEFORE, "rows": records(table.reset_index())})


if __name__ == "__main__":
    main()
