"""A fit as one file.

The file is a NumPy ``.npz`` archive without pickles. ``header`` is JSON: the format's version,
the model and its settings, the encoding, the diagnostics, and the checks without the cells that
they name. Each global parameter is an array ``parameter.<name>``, on its unconstrained scale.
``covariance``, if present, runs over those arrays in the header's order. Any correction of the
forecasts is in the arrays ``correction.<name>``, ``measured_correction.<name>`` and
``hazard_shift``.
"""

import json
import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from diseasecourse.errors import DataError
from diseasecourse.fits.checks.record import Check
from diseasecourse.fits.correction import Correction
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.migrations import FORMAT, migrate
from diseasecourse.inference.diagnostics import Diagnostics
from diseasecourse.inference.panel import Array
from diseasecourse.parts.layout import Layout, unflatten
from diseasecourse.parts.probe import probe

_FIELDS = ("method", "refined", "n_subjects", "n_parameters", "synthetic")
_CORRECTIONS = ("correction", "measured_correction")
# zipfile raises RuntimeError for a flag or a method of compression that it does not know.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, TypeError, ValueError)


def save(fit: Any, path: str | os.PathLike[str]) -> None:
    """Write a fit. One already at ``path`` is replaced only once the new one is whole."""
    params, diagnostics = (
        unflatten(fit.theta, fit.composition.layout.shapes),
        asdict(fit.diagnostics),
    )
    arrays = {name: diagnostics.pop(name) for name in ("elbo", "seconds")}
    arrays |= {f"parameter.{name}": values for name, values in params.items()}
    arrays |= {"covariance": fit.covariance, "draw_order": fit.draw_order}
    arrays["hazard_shift"] = fit.hazard_shift
    for kind in _CORRECTIONS:
        if (correction := getattr(fit, kind)) is not None:
            arrays |= {f"{kind}.{name}": values for name, values in vars(correction).items()}
    header = {
        "format": FORMAT,
        "written_by": f"diseasecourse {version('diseasecourse')}",
        "model": type(fit.model).__name__,
        "settings": fit.model.settings(),
        "probe": probe(fit.composition, fit.theta),
        "encoding": fit.encoding.to_dict(),
        "diagnostics": diagnostics,
        "checks": [check._replace(detail="") for check in fit.findings],
        "parameters": list(params),
        **{name: getattr(fit, name) for name in _FIELDS},
    }
    arrays["header"] = np.array(json.dumps(header, default=np.generic.item))
    target = Path(os.path.realpath(path))
    try:
        before = _replaceable(target, path) if target.exists() else None
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "fit.npz")
            present = {name: array for name, array in arrays.items() if array is not None}
            np.savez_compressed(draft, allow_pickle=False, **present)
            if before is not None:
                if draft.stat().st_gid != before.st_gid:
                    os.chown(draft, -1, before.st_gid)
                shutil.copystat(target, draft)  # its mode, and any access list
                draft.touch()
            draft.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from error


def _replaceable(target: Path, path: str | os.PathLike[str]) -> os.stat_result:
    """Return the status of an existing file, if it is empty or a fit, and may be written."""
    status = target.stat()
    try:
        if not stat.S_ISREG(status.st_mode):
            raise ValueError
        if status.st_size:
            with target.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                json.loads(arrays["header"].item())["written_by"]
    except _DAMAGE:
        raise DataError(
            f"Cannot write {path}: it exists and is not a fit. Choose another name."
        ) from None
    if not (status.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise DataError(f"Cannot write {path}: it is read-only.")
    return status


def load(path: str | os.PathLike[str], make_model: Callable[[str, dict[str, Any]], Any]) -> Any:
    """Return the fit in a file. ``make_model`` is given the model's name and settings."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if zipfile.ZipFile(file).testzip():  # or a damaged name could pass for an absent array
                raise zipfile.BadZipFile
            header = json.loads(archive["header"].item())
            if header["format"] > FORMAT:
                raise DataError(
                    f"{path} was written by {header['written_by']} in format {header['format']}, "
                    f"and this release reads up to format {FORMAT}; upgrade diseasecourse."
                )
            header, arrays = migrate(header, dict(archive))
        model = make_model(header["model"], header["settings"])
        encoding = Encoding.from_dict(header["encoding"])
        parts = model.compose(encoding)
        saved = {name: arrays[f"parameter.{name}"] for name in header["parameters"]}
        shapes = {name: values.shape for name, values in saved.items()}
        same = not header["probe"] or shapes == parts.layout.shapes
        found = probe(parts, parts.layout.flatten(saved)) if same else []
        if len(found) != len(header["probe"]) or not np.allclose(
            found, header["probe"], 1e-3, 1e-5, equal_nan=True
        ):
            raise DataError(
                f"{path} was saved with a part that has the same name as one given to load, but "
                "computes something else. Give load the part as it was when the fit was saved."
            )
        corrections = {
            kind: Correction(*(arrays[f"{kind}.{field.name}"] for field in fields(Correction)))
            for kind in _CORRECTIONS
            if f"{kind}.reach" in arrays
        }
        return model.fit_class(
            model=model,
            encoding=encoding,
            theta=parts.layout.flatten(saved),
            diagnostics=Diagnostics(
                elbo=arrays["elbo"], seconds=arrays["seconds"], **header["diagnostics"]
            ),
            findings=tuple(Check(*check) for check in header["checks"]),
            hazard_shift=arrays.get("hazard_shift"),
            **corrections,
            **_uncertainty(parts.layout, shapes, arrays),
            **{name: header[name] for name in _FIELDS},
        )
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise DataError(f"{path} is damaged, or is not a file that fit.save wrote.") from error


def _uncertainty(
    layout: Layout, shapes: dict[str, Any], arrays: dict[str, Array]
) -> dict[str, Array]:
    """Return the covariance in the order of the parameters, and the order to draw intervals in."""
    if "covariance" not in arrays:
        return {}
    size = len(arrays["covariance"])
    source = layout.flatten(unflatten(np.arange(size), shapes))
    place = np.full(size + 1, -1)  # of each saved entry in theta; the last stands for no entry
    place[source] = range(len(source))
    order = place[arrays.get("draw_order", np.arange(size))]
    return {"covariance": arrays["covariance"][np.ix_(source, source)], "draw_order": order}
