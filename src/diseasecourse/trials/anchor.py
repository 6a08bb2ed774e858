"""Holding a simulated trial to what real patients' slopes show.

A size goes as the square of the slopes' spread over the treatment's effect on them, so it magnifies
small faults in a model. And a model leaves out slips, which widen real slopes. So the same trial is
run on real and on simulated patients, at the visits that the real ones had.
"""

from typing import NamedTuple

import numpy as np

from diseasecourse.trials.slopes import FEWEST, Records


class Anchor(NamedTuple):
    """The recruits' real records, and simulated ones at their visits in each arm."""

    real: Records
    control: Records
    treated: Records
    slowing: float

    def optimism(self, column: int, sign: int, length: float) -> float:
        """Return how many times as many real patients a trial needs as simulated ones, or else 1.

        If too few real patients were followed for so long, a shorter trial is compared.
        """
        for years in length * 0.8 ** np.arange(8):
            real = sign * self.real.slopes(column, years)
            if np.isfinite(real).sum() >= FEWEST:
                break
        else:
            return 1.0
        arms = sign * np.array([arm.slopes(column, years) for arm in (self.control, self.treated)])
        simulated = benefit(arms) / np.sqrt(np.nanvar(arms, axis=1).mean())
        seen = self.slowing * np.nanmean(real) / np.nanstd(real, ddof=1)
        if not simulated > max(seen, 0):
            return 1.0
        return float((simulated / seen) ** 2 if seen > 0 else np.inf)


def benefit(worsening: np.ndarray) -> float:
    """Return the control arm's mean slope less the treated arm's."""
    return float(np.nanmean(worsening[0]) - np.nanmean(worsening[1]))
