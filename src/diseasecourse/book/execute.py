"""Running one notebook through papermill, in a kernel of the running interpreter."""

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from diseasecourse.book import notebooks
from diseasecourse.book.settings import WORK_VARIABLE
from diseasecourse.errors import BuildError, DataError


def contained_environment(work: Path) -> dict[str, str]:
    """Return an environment in which Python keeps its scratch files and caches under ``work``."""
    folders = {
        "TMPDIR": "tmp",
        "TEMP": "tmp",
        "IPYTHONDIR": "ipython",
        "KERAS_HOME": "keras",
        "MPLCONFIGDIR": "matplotlib",
    }
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    for name, folder in folders.items():
        (work / folder).mkdir(parents=True, exist_ok=True)
        environment[name] = str(work / folder)
    environment |= {WORK_VARIABLE: str(work), "TQDM_DISABLE": "1", "PYTHONHASHSEED": "0"}
    # Fits spread their batches over the cores themselves; more threads only get in the way.
    environment |= dict.fromkeys(
        ["TF_NUM_INTRAOP_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"
    )
    environment["TF_USE_LEGACY_KERAS"] = "1"  # TFP loads that Keras anyway; this spares the other
    # Matplotlib announces a slow first search for fonts, which would land on a page.
    if not any((work / "matplotlib").iterdir()):
        fonts = [sys.executable, "-c", "import matplotlib.font_manager"]
        subprocess.run(fonts, env=environment, capture_output=True, check=True)
    return environment


def execute(
    notebook: NotebookNode,
    name: str,
    parameters: Mapping[str, Any],
    environment: Mapping[str, str],
) -> NotebookNode:
    """Return the notebook with outputs, and without its parameters or this machine's folders.

    Args:
        notebook: What to run. It is left unchanged.
        name: What to call it in an error.
        parameters: Values for the variables of its cell tagged ``parameters``.
        environment: From :func:`contained_environment`.

    Raises:
        DataError: If a cell raised one.
        BuildError: If a cell raised anything else, or the kernel died.
    """
    work = Path(environment[WORK_VARIABLE])
    declared = "\n".join(c.source for c in notebook.cells if notebooks.sets_parameters(c))
    for parameter in parameters:
        if not re.search(rf"^{parameter}\b", declared, re.MULTILINE):
            raise BuildError(f"{name} sets no {parameter!r} in a cell tagged 'parameters'.")
    try:
        run = papermill.execute_notebook(
            notebooks.tidied(notebook),
            None,
            parameters=dict(parameters),
            kernel_name="python3",
            progress_bar=False,
            start_timeout=300,
            kernel_manager_class=_kernel_manager(work, name, environment),
        )
    except papermill.PapermillExecutionError as error:
        # The injected parameters were a code cell too.
        where = describe_cell(name, error.exec_count - 1, error.source)
        if error.ename == "DataError":
            raise DataError(f"{where}: {error.evalue}") from None
        trace = uncoloured("\n".join(error.traceback))
        raise BuildError(f"{where} failed: {error.ename}: {error.evalue}\n{trace}") from None
    except DeadKernelError:
        log = work / "logs" / f"{name}.log"
        raise BuildError(f"{name}: the kernel died, perhaps out of memory. See {log}.") from None

    folders = {
        sysconfig.get_path("purelib"): "…",
        str(Path(__file__).resolve().parents[2]): "…",
        str(work): "…",
    }
    run = notebooks.tidied(run)
    for cell in run.cells:
        if cell.cell_type == "code":
            cell.outputs = notebooks.redacted(cell.outputs, folders)
    return run


def describe_cell(name: str, number: int, source: str) -> str:
    """Return words that find a cell, counting code cells from 1."""
    return f"{name}, code cell {number} ({source.strip().splitlines()[0][:60]!r})"


def uncoloured(text: str) -> str:
    """Return a program's output without its terminal colours."""
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _kernel_manager(work: Path, name: str, environment: Mapping[str, str]) -> type:
    """Return a manager that ignores installed kernels and logs what compiled code prints."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    command.append("--IPKernelApp.capture_fd_output=False")
    offers = {"supported_encryption": ["curve"]}
    (work / "logs").mkdir(exist_ok=True)

    class Manager(AsyncKernelManager):
        @property
        def kernel_spec(self) -> KernelSpec:
            return KernelSpec(argv=command, language="python", metadata=offers)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.transport_encryption = "auto"  # else a shared machine's users could read outputs
            self.connection_file = str(work / "tmp" / f"{name}.json")
            with (work / "logs" / f"{name}.log").open("wb") as log:
                options |= {"env": dict(environment), "cwd": str(work / "tmp")}
                await super().start_kernel(**options, stdout=log, stderr=log)

    return Manager
