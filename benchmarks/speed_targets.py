"""Times beside Leaspy's on 3,000 synthetic subjects, and the README's example beside 0.2.0's.

``against_leaspy.py`` says how to give Leaspy an environment. Everything runs in turn, free to use
every core. The earlier release is taken from git, so this needs a clone. It takes six minutes.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from against_leaspy import Leaspy
from harness import timed, write
from sigmoid_speed import measure, new_patients

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design

ROOT, RELEASE = Path(__file__).parents[1], "ee7ccf2"


def example(source):
    """Return the least times of two runs of the README's example, imports included."""
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    command, environment = [sys.executable, "-c", code], os.environ | {"PYTHONPATH": str(source)}
    del environment["XLA_FLAGS"]  # each release sets its own
    runs = []
    for _ in range(2):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        _, times = timed(subprocess.run, command, env=environment, check=True, capture_output=True)
        after = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        runs.append(times | {"cpu_seconds": round(after - before, 3)})
    return min(runs, key=lambda run: run["seconds"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        readme = {"0.2.0": example(Path(folder, "src")), "now": example(ROOT / "src")}
    peer = Leaspy(sigmoid_design(seed=1))
    peer.forecast(*new_patients(3))
    models = {"Sigmoid": dc.SigmoidModel(), "Extended": dc.ExtendedSigmoidModel()}
    speed = {"Leaspy": peer.times} | {name: measure(model)[1] for name, model in models.items()}
    write("speed_targets", {"speed": speed, "readme": readme})
