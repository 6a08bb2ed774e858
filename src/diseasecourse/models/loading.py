"""Opening a saved fit. A file names its model and parts, and never holds code."""

import os
from collections.abc import Sequence
from typing import Any

from diseasecourse.errors import DataError
from diseasecourse.fits import storage
from diseasecourse.fits.fit import Fit
from diseasecourse.models.extended import ExtendedSigmoidModel
from diseasecourse.models.meff import MEFF
from diseasecourse.models.sigmoid import SigmoidModel
from diseasecourse.parts.curves import Logistic
from diseasecourse.parts.families import Gaussian, Mixture, Skewed
from diseasecourse.parts.part import Part

_MODELS = {model.__name__: model for model in (SigmoidModel, MEFF, ExtendedSigmoidModel)}
_BUILT_IN = (Logistic, Gaussian, Mixture, Skewed)


def load(path: str | os.PathLike[str], parts: Sequence[type[Part] | Part] = ()) -> Fit:
    """Return the fit that :meth:`~diseasecourse.fits.fit.Fit.save` wrote to a file.

    Args:
        path: The file.
        parts: The classes of any curve or family of your own that the fit has. Give the part
            itself if its settings are more than numbers, text and lists of them.

    Raises:
        DataError: If the file is missing, damaged, not a fit, or from a later release; or if a
            part of your own is not given, or has changed since the fit was saved.
    """
    given = list(parts) if isinstance(parts, list | tuple) else [parts]

    def part(name: str, built_in: bool, settings: dict[str, Any]) -> Part:
        for one in _BUILT_IN if built_in else given:
            if isinstance(one, Part):
                if (type(one).__name__, one.described()["settings"]) == (name, settings):
                    return one
            elif isinstance(one, type) and issubclass(one, Part) and one.__name__ == name:
                try:
                    return one(**settings)
                except TypeError as error:
                    raise DataError(
                        f"Cannot make {name} from {path}; give load the part itself, not its class."
                    ) from error
        raise DataError(
            f"{path} uses {name}, a part that is not in the package, with the settings {settings}. "
            f"Define it, and call dc.load(path, parts=[{name}])."
        )

    def make_model(name: str, settings: dict[str, Any]) -> Any:
        made: dict[str, Any] = {}
        for argument in ("curve", "family"):
            if (saved := settings.get(argument)) and "by_marker" in saved:
                made[argument] = {marker: part(**own) for marker, own in saved["by_marker"].items()}
            elif saved:
                made[argument] = part(**saved)
        return _MODELS[name](**settings | made)

    fit: Fit = storage.load(path, make_model)
    return fit
