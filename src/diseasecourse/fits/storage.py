"""A fit as one file.

The file is a NumPy ``.npz`` archive without pickles. ``header`` is JSON: the format's version,
the model and its settings, the encoding and the diagnostics. Each global parameter is an array
``parameter.<name>``. ``covariance``, if present, runs over those arrays in the header's order.
"""

import json
import os
import tempfile
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import diseasecourse
from diseasecourse.errors import DataError
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.fit import Fit
from diseasecourse.inference.diagnostics import Diagnostics
from diseasecourse.inference.panel import Array

FORMAT = 2
_MODELS = ("SigmoidModel", "MEFF", "ExtendedSigmoidModel")
_FIELDS = ("method", "refined", "n_subjects", "n_parameters", "synthetic")
# zipfile raises RuntimeError for a flag or a method of compression that it does not know.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, TypeError, ValueError)


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write the fit. A file already at ``path`` is replaced only once the new one is whole."""
    params, diagnostics = fit.structure.unflatten(fit.theta), asdict(fit.diagnostics)
    arrays = {name: diagnostics.pop(name) for name in ("elbo", "seconds")}
    arrays |= {f"parameter.{name}": values for name, values in params.items()}
    if fit.covariance is not None:
        arrays["covariance"] = fit.covariance
    header = {
        "format": FORMAT,
        "written_by": f"diseasecourse {diseasecourse.__version__}",
        "model": type(fit.model).__name__,
        "settings": asdict(fit.model),
        "encoding": fit.encoding.to_dict(),
        "diagnostics": diagnostics,
        "parameters": list(params),
        **{name: getattr(fit, name) for name in _FIELDS},
    }
    arrays["header"] = np.array(json.dumps(header, default=np.generic.item))
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "fit.npz")
            np.savez_compressed(draft, allow_pickle=False, **arrays)
            draft.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from error


def load(path: str | os.PathLike[str]) -> Fit:
    """Return the fit that :meth:`~diseasecourse.fits.fit.Fit.save` wrote to a file.

    Raises:
        DataError: If the file is missing, damaged, not a fit, or from a later release.
    """
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if zipfile.ZipFile(file).testzip():  # or a damaged name could pass for an absent array
                raise zipfile.BadZipFile
            header = json.loads(arrays["header"].item())
            if header["format"] > FORMAT:
                raise DataError(
                    f"{path} was written by {header['written_by']} in format {header['format']}, "
                    f"and this release reads up to format {FORMAT}; upgrade diseasecourse."
                )
            model = getattr(diseasecourse, _MODELS[_MODELS.index(header["model"])])(
                **header["settings"]
            )
            encoding = Encoding.from_dict(header["encoding"])
            params = {name: arrays[f"parameter.{name}"] for name in header["parameters"]}
            covariance = arrays.get("covariance")
            if header["format"] == 1 and header["model"] == "ExtendedSigmoidModel":
                params, covariance = _from_format_1(params, covariance)
            trace: dict[str, Any] = {name: arrays[name] for name in ("elbo", "seconds")}
            fit: Fit = model.fit_class(
                model=model,
                encoding=encoding,
                theta=model.structure(encoding).flatten(params),
                diagnostics=Diagnostics(**header["diagnostics"], **trace),
                covariance=covariance,
                **{name: header[name] for name in _FIELDS},
            )
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise DataError(f"{path} is damaged, or is not a file that fit.save wrote.") from error
    return fit


def _from_format_1(
    params: dict[str, Array], covariance: Array | None
) -> tuple[dict[str, Array], Array | None]:
    """Add the extended model's last two parameters. Its forecasts' shift was then a constant."""
    added = {"forecast_slopes": np.zeros((len(params["onset"]), 4)), "forecast_reach": np.ones(())}
    if covariance is not None:
        covariance = np.pad(covariance, (0, sum(array.size for array in added.values())))
    return params | added, covariance
