"""What each stage of the default fit buys: the same fits, with one stage taken out at a time."""

from contextlib import nullcontext
from unittest.mock import patch

from harness import timed, write

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design
from diseasecourse.evaluation.factor_designs import meff_design
from diseasecourse.inference.elbo import Elbo
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.nested import NestedQuadrature
from diseasecourse.inference.stages import Stages

WITHOUT = {
    "nothing": nullcontext(),
    "coarse grids": patch.object(
        Estimator, "objective", lambda e, panel: NestedQuadrature(e.integrand, panel, fine=True)
    ),
    "fine grids": patch.object(NestedQuadrature, "finer", lambda *_: None),
    "frozen grids": patch.object(NestedQuadrature, "frozen", lambda self: self),
    "more nodes": patch.object(Elbo, "finer", lambda *_: None),
    "sample first": patch.object(Stages, "_sampling_interval", lambda _: 1),
}


def measure(name, model, cohort, stages):
    """Yield each variant's time, and how well it fits by the model's most exact integrator."""
    model.fit(cohort)  # compiles
    for stage in ["nothing", *stages]:
        with WITHOUT[stage]:
            fit, time = timed(model.fit, cohort)
        log_prior = fit.diagnostics.restarts[0] - fit.diagnostics.objective
        merit = round(float(fit.log_likelihood(cohort).sum()) + log_prior, 1)
        result = {"case": name, "without": stage, **time, "log_posterior": merit}
        print(result, flush=True)
        yield result


if __name__ == "__main__":
    sigmoid, meff = dc.SigmoidModel(), dc.MEFF(continuous="mixture")
    cases = [
        ("Sigmoid, all of PBC", sigmoid, dc.datasets.pbc(), ["fine grids", "frozen grids"]),
        ("Sigmoid, 3,000 synthetic", sigmoid, sigmoid_design(3000), ["coarse grids"]),
        ("Sigmoid, 10,000 synthetic", sigmoid, sigmoid_design(10_000), ["sample first"]),
        ("MEFF, 2,000 synthetic", meff, meff_design(2000, 0), ["sample first"]),
        ("MEFF, PAQUID", dc.MEFF(), dc.datasets.paquid(), ["more nodes"]),
    ]
    write("engine_stages", {"fits": [result for case in cases for result in measure(*case)]})
