"""Probabilistic models of how diseases progress."""

import importlib
import os
import warnings
from importlib.metadata import version
from typing import Any

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.errors import ConvergenceWarning, DataError

# TensorFlow reads these once, when it is imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# A fit compiles many small kernels. XLA's older code generator, with no unrolling and in one piece,
# compiles them in under half the time, and they run about as fast.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_cpu_parallel_codegen_split_count=1 --xla_backend_extra_options="
    "xla_cpu_disable_new_fusion_emitters,xla_cpu_disable_loop_unrolling",
)
# In a notebook without widgets, libraries that import tqdm.auto would announce the lack.
warnings.filterwarnings("ignore", "IProgress not found")

__version__ = version("diseasecourse")

# Imported on first use, so that reading data and `--help` do not wait for TensorFlow.
_HOMES = {
    "read_adni": "data.adni",
    "read_cohort": "data.tables",
    "read_ppmi": "data.ppmi",
    "SigmoidModel": "models.sigmoid",
    "ExtendedSigmoidModel": "models.extended",
    "MEFF": "models.meff",
    "choose_n_shared": "models.selection",
    "choose_n_subtypes": "models.selection",
    "compare_fits": "fits.comparison",
    "load": "models.loading",
}
_SUBMODULES = ("datasets", "evaluation", "parts", "plots", "trials")

__all__ = ["Cohort", "ConvergenceWarning", "DataError", "Marker"]
__all__ += [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
