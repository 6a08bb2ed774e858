"""What a check found, and which estimates rest on it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

Name = Literal["predictive", "direction", "wild", "identifiability", "subtypes"]


class Check(NamedTuple):
    """One check, of one marker or of none."""

    check: Name
    marker: str | None
    passed: bool
    message: str
    #: Of the marker's estimates: none, those that place its curve, or all that describe its timing.
    withholds: Literal["nothing", "onset", "timing"] = "nothing"
    detail: str = ""  # names subjects, so it is never saved

    @property
    def sentence(self) -> str:
        """The message with its detail."""
        return f"{self.message} {self.detail}".strip()


def table(checks: Sequence[Check]) -> pd.DataFrame:
    """Return check, marker, passed and message."""
    rows = [(one.check, one.marker, one.passed, one.sentence) for one in checks]
    found = pd.DataFrame(rows, columns=["check", "marker", "passed", "message"])
    return found.astype({"passed": bool})


def reason(checks: Sequence[Check], parameter: str, marker: str | None) -> str:
    """Return why a row of a summary is withheld, or "" if it is not.

    A parameter that markers share rests on all of them that worsen, and needs at least one. A
    marker that does not worsen has no timing for its other checks to cast doubt on.
    """
    timing = parameter in ("onset", "rate") or parameter.endswith("_effect")
    of_curve = parameter.startswith(("onset", "rate", "slope", "slowing", "speed", "loading"))
    flat = {one.marker for one in checks if one.check == "direction" and not one.passed}
    for one in checks:
        steady = one.check == "direction"
        if one.withholds == "nothing" or (one.marker in flat and not steady):
            continue
        if one.marker == marker:
            placing = parameter in ("onset", "amplitude")
            if placing if one.withholds == "onset" else of_curve if steady else timing:
                return one.message
        elif marker is None and timing and one.withholds == "timing" and not steady:
            return f"It rests on {one.marker}, which failed its {one.check} check."
    directions = [one.passed for one in checks if one.check == "direction"]
    return "No marker worsens." if of_curve and directions and not any(directions) else ""
