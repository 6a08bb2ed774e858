"""The forecast benchmark: the models and their rivals, on two development and three test cohorts.

Every method sees the same markers and covariates in the same five folds, and forecasts all the
visits after a subject's first one, two and five. Each rival is scored as it is and with the
extended model's correction, and for each marker the best of those six is the one to beat.

It takes about twenty minutes on one core. ``python benchmarks/forecasts.py 2`` uses two.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from harness import kept, n_jobs, records, write

import diseasecourse as dc
from diseasecourse import evaluation as ev
from diseasecourse.parallel import parallel_map

DEVELOPMENT, HISTORIES, RAW = ("pbc", "paquid"), (1, 2, 5), ", uncorrected"
CRPS = {"Extended": [""], "Mixed model": ["", RAW]}
RIVALS = {
    "Last value": ev.LastValue(),
    "Mixed model": ev.MixedModel(entry=True, logs=True),
    "Boosting": ev.GradientBoosting(tuned=True),
}
METHODS = {"Extended": dc.ExtendedSigmoidModel(), "Sigmoid": dc.SigmoidModel()}
METHODS |= {name: ev.Corrected(rival) for name, rival in RIVALS.items()}


def uncorrected(fit):
    return (
        fit.raw if hasattr(fit, "raw") else replace(fit, correction=None, measured_correction=None)
    )


def forecasts(name, method, model, crps=()):
    """Return a method's held-out forecasts, with its correction and without.

    ``crps`` lists those of the two, by the end of their names, that are to have a CRPS.
    """
    cohort = ev.benchmark_cohort(name)
    fits = {"": ev.fit_folds({method: model}, cohort)}
    if method != "Sigmoid":
        fits[RAW] = [ev.FoldFit(method + RAW, one.fold, uncorrected(one.fit)) for one in fits[""]]
    return pd.concat(
        ev.forecast_folds(own, cohort, history=HISTORIES, distribution=kind in crps)
        for kind, own in fits.items()
    ).assign(cohort=name)


def job(pair):
    name, method = pair
    run = partial(forecasts, name, method, METHODS[method], CRPS.get(method, ()))
    return kept(f"forecasts-{name}-{method}", run)


def log_errors(cells, weights=1):
    """Return the log of the mean absolute error, averaged over histories, by method and marker."""
    cells = cells.assign(error=weights * (cells["median"] - cells["observed"]).abs(), n=weights)
    sums = cells.groupby(["method", "marker", "history"], sort=False)[["error", "n"]].sum()
    return np.log(sums["error"] / sums["n"]).groupby(["method", "marker"], sort=False).mean()


def resampled(cells, rng):
    """Yield those log errors as they are, and then for 500 resamples of the subjects."""
    who, subjects = pd.factorize(cells["subject"])
    n = len(subjects)
    for counts in np.ones(n), *rng.multinomial(n, np.full(n, 1 / n), 500):
        yield log_errors(cells, counts[who])


def against_best(cells, rng):
    """Return the extended model's error over the best rival's, by marker and for 500 resamples."""
    errors = log_errors(cells).unstack()
    best = errors[errors.index.str.startswith(tuple(RIVALS))].idxmin()
    pair = cells[(cells["method"] == "Extended") | (cells["method"] == cells["marker"].map(best))]
    pair = pair.assign(method=pair["method"].where(pair["method"] == "Extended", "rival"))
    gaps = [found["Extended"] - found["rival"] for found in resampled(pair, rng)]
    return best, pd.DataFrame(gaps).reset_index(drop=True)


def interval(log_ratios):
    lower, upper = np.exp(log_ratios[1:].quantile([0.025, 0.975]))
    return {"ratio": np.exp(log_ratios[0]), "lower": lower, "upper": upper}


def summarised(cells):
    rng, markers, gaps = np.random.default_rng(0), [], {"development": [], "test": []}
    for name, own in cells.groupby("cohort", sort=False):
        best, found = against_best(own, rng)
        role = "development" if name in DEVELOPMENT else "test"
        gaps[role].append(found)
        for marker in ev.BENCHMARK_MARKERS[name]:
            labels = {"cohort": name, "role": role, "marker": marker, "rival": best[marker]}
            markers.append(labels | interval(found[marker]))
    overall = [{"role": r} | interval(pd.concat(g, axis=1).mean(axis=1)) for r, g in gaps.items()]
    return {
        "converged": bool(cells["converged"].all()),
        "scores": records(ev.score(cells, by=["cohort", "method", "history", "marker"])),
        "markers": records(pd.DataFrame(markers)),
        "overall": records(pd.DataFrame(overall)),
    }


if __name__ == "__main__":
    pairs = [(name, method) for method in METHODS for name in ev.BENCHMARK_MARKERS]
    cells = pd.concat(parallel_map(job, pairs, n_jobs=n_jobs()), ignore_index=True)
    write("forecasts", summarised(cells))
