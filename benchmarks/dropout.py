"""Forecasts for everyone alive, from cohorts in which the sicker subjects stop coming.

Subjects are seen yearly. After each visit, the worse it was, the likelier it is to be the last, and
with deaths the sickest die as well. New subjects' forecasts from two visits are then set against
what every living one of them would have shown, whether or not they came.

It takes about three minutes on one core.
"""

import pandas as pd
from harness import records, write

import diseasecourse as dc
from diseasecourse.evaluation.dropout_designs import dropout_design

SUBJECTS, COHORTS = 400, 4


def scores(reason, deaths, seed):
    """Yield the bias and coverage of each kind of forecast, for the living and for the measured."""
    old, new = (dropout_design(SUBJECTS, one, reason, deaths=deaths) for one in (seed, seed + 500))
    fit = dc.ExtendedSigmoidModel().fit(old.measured)
    history, at = new.measured.first_visits(2).trusting(), new.alive.visits
    for given in "alive", "measured":
        found = fit.forecast(history, at, given=given)
        for whom, cohort in new._asdict().items():
            cells = cohort.to_long().query("visit >= 2").merge(found)
            yield {
                "given": given,
                "scored_on": whom,
                "bias": (cells["mean"] - cells["value"]).mean(),
                "above_median": (cells["value"] > cells["median"]).mean(),
                "coverage": cells["value"].between(cells["lower"], cells["upper"]).mean(),
                "share": len(cells) / len(new.alive.to_long().query("visit >= 2")),
            }


if __name__ == "__main__":
    rows = [
        {"reason": reason, "deaths": deaths, **row}
        for reason, deaths in [("seen", False), ("seen", True), ("unseen", False)]
        for seed in range(1000, 1000 + COHORTS)
        for row in scores(reason, deaths, seed)
    ]
    groups = pd.DataFrame(rows).groupby(["reason", "deaths", "given", "scored_on"])
    table = groups.mean().assign(bias_error=groups["bias"].sem()).reset_index()
    write("dropout", {"subjects": SUBJECTS, "cohorts": COHORTS, "settings": records(table)})
