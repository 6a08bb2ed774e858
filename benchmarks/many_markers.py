"""Time and peak memory of each model on 300 synthetic subjects, with 6 markers and with 48."""

from harness import in_fresh_process, peak_megabytes, timed, write

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design

MODELS = ("SigmoidModel", "MEFF", "ExtendedSigmoidModel")


def fit_twice(name, n_markers):
    """Return the cost of a first fit, which compiles, and of a second on other subjects."""
    model = getattr(dc, name)()
    _, cold = timed(model.fit, sigmoid_design(300, seed=0, n_markers=n_markers))
    fit, warm = timed(model.fit, sigmoid_design(300, seed=1, n_markers=n_markers))
    result = {"model": name, "markers": n_markers, "cold": cold, "warm": warm}
    result |= {"steps": fit.diagnostics.iterations, "converged": fit.diagnostics.converged}
    result |= {"peak_mb": peak_megabytes()}
    print(result, flush=True)
    return result


if __name__ == "__main__":
    jobs = [(name, n_markers) for name in MODELS for n_markers in (6, 48)]
    write("many_markers", {"fits": [in_fresh_process(fit_twice, *job) for job in jobs]})
