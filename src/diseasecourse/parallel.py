"""Run independent jobs, such as folds or replicates, on this computer or on a Dask cluster."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import TypeVar

import joblib

from diseasecourse.errors import DataError
from diseasecourse.progress import progress_bar

Job = TypeVar("Job")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    n_jobs: int = 1,
    scheduler: str | None = None,
    description: str | None = None,
) -> list[Result]:
    """Return ``function(job)`` for each job, in order.

    A job that draws random numbers must carry its own seed. Its result then does not depend on
    where it runs.

    Args:
        function: What to run.
        jobs: Its argument for each run.
        n_jobs: Processes on this computer. The default runs here, and reuses compiled code.
        scheduler: A Dask scheduler's address, such as ``"tcp://127.0.0.1:8786"``. Its workers then
            run the jobs, and are sent the data. They need this package installed.
        description: The label of the progress bar.
    """
    calls = [joblib.delayed(function)(job) for job in jobs]
    with ExitStack() as stack:
        if scheduler is not None:
            _use_cluster(stack, scheduler)
            n_jobs = -1
        results = joblib.Parallel(n_jobs, return_as="generator", batch_size=1)(calls)
        return list(progress_bar(description, results, total=len(calls), delay=2))


def _use_cluster(stack: ExitStack, scheduler: str) -> None:
    try:
        from distributed import Client
    except ImportError:
        raise DataError("A scheduler needs Dask: pip install 'diseasecourse[dask]'.") from None
    try:
        client = stack.enter_context(Client(scheduler, set_as_default=False))
    except (OSError, ValueError) as error:
        raise DataError(
            f"No Dask scheduler answered at {scheduler!r}; start one, or correct the address."
        ) from error
    stack.enter_context(joblib.parallel_config(backend="dask", client=client))
