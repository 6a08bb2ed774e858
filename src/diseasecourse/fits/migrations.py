"""Saved fits of earlier formats, brought up to the present one."""

from typing import Any

import numpy as np

from diseasecourse.inference.panel import Array

FORMAT = 3

_RENAMED = {
    "floor": "baseline",
    "floor_effect": "baseline_effect",
    "offset": "baseline",
    "offset_effect": "baseline_effect",
    "offset_entry": "baseline_entry",
    "common_entry": "entry_delay",
}


def migrate(header: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict, dict[str, Array]]:
    """Return a file's contents as format 3 has them. Parameters that no part has may remain."""
    if header["format"] == FORMAT:
        return header, arrays
    # Formats 1 and 2 put a parameter's transform in its name, and the correction among them.
    old = {name: arrays[f"parameter.{name}"] for name in header["parameters"]}
    new = {_RENAMED.get(name, name.removeprefix("log_")): values for name, values in old.items()}
    if "hazard_level" in new:  # there was one cause, and so no axis for it
        new["hazard_level"] = new["hazard_level"][:, None]
    arrays = arrays | {f"parameter.{name}": values for name, values in new.items()}
    if header["settings"].get("calibrated"):
        shift = old["forecast_shift"]
        slopes = old.get("forecast_slopes", np.zeros((len(shift), 4)))  # format 1 had none
        # It was learnt on those who came back, so forecasts for the living take only its widening.
        for kind, moves in ("measured_correction", 1), ("correction", 0):
            arrays[f"{kind}.reach"] = old.get("forecast_reach", np.ones(()))
            arrays[f"{kind}.weights"] = moves * np.column_stack([shift, slopes])
            arrays[f"{kind}.log_spread"] = old["forecast_log_spread"]
            arrays[f"{kind}.until"] = np.array(np.inf)
    encoding, settings = header["encoding"], header["settings"]
    if "low" in new:  # the extended model kept its censoring among its parameters
        edges = np.column_stack([new["low"], new["high"]])
        edges = np.where(np.abs(edges) < 1e5, edges, np.sign(edges) * np.inf).tolist()
        markers = [s | {"edges": own} for s, own in zip(encoding["markers"], edges, strict=True)]
        encoding = encoding | {"markers": markers, "clock": "blend" if settings["entry"] else "age"}
    changed = {"parameters": list(new), "probe": [], "encoding": encoding, "checks": []}
    return header | changed, arrays
