"""What the benchmarks share: clocks, fresh processes, and the results folder."""

import json
import multiprocessing
import os
import platform
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib

os.environ["TQDM_DISABLE"] = "1"


def timed(function, *arguments, **options):
    """Return a call's result, and its wall and processor seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return result, {"seconds": round(wall, 3), "cpu_seconds": round(cpu, 3)}


def peak_megabytes():
    """Return this process's peak resident memory. Linux and macOS only."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6)


def in_fresh_process(function, *arguments):
    """Return a call's result from a process with nothing compiled and a memory peak of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write(name, result):
    """Write ``results/<name>.json``, with the command and the machine."""
    about = {
        "command": f"python benchmarks/{name}.py",
        "machine": f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores",
        "load_average": round(os.getloadavg()[0], 1),
    }
    text = json.dumps(about | result, indent=1)
    (Path(__file__).parent / "results" / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    print(text if len(text) < 5000 else f"Wrote results/{name}.json")


def records(frame):
    """Return a frame as JSON types, to five decimals."""
    return json.loads(frame.to_json(orient="records", double_precision=5))


def kept(name, compute):
    """Return ``compute()``, which is stored in ``_build/benchmarks`` so that a long run can resume.

    Delete that folder after changing the code.
    """
    path = Path(__file__).parents[1] / "_build/benchmarks" / f"{name}.pkl"
    if not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(result, path)
    return joblib.load(path)


def n_jobs():
    """Return the number of processes that the command line asks for, which by default is one."""
    return int((sys.argv[1:] or [1])[0])
