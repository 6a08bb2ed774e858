"""How the width of the prior on amplitudes affects an onset that lies beyond the ages seen."""

import pandas as pd
from harness import records, write

import diseasecourse as dc
from diseasecourse.evaluation.trait_designs import trait_design
from diseasecourse.parts import levels

REPLICATES = 16


def onset(trait, seed):
    """Return the error of c's onset, whether its interval holds the truth, and that one's width."""
    design = trait_design(trait, 150, 10_000 + seed)  # none of the seeds of traits.py
    fit = dc.SigmoidModel().fit(design.cohort).unchecked().with_uncertainty(design.cohort)
    found, true = fit.ordering().set_index("marker").loc["c"], design.ordering.at["c", "onset"]
    lower, upper = found["lower"], found["upper"]
    return {"error": found["onset"] - true, "held": lower <= true <= upper, "width": upper - lower}


if __name__ == "__main__":
    rows = []
    for sd in 0.15, 0.3, 0.75, 1.5:
        levels.AMPLITUDE_SD = sd
        late = pd.DataFrame(onset("late", seed) for seed in range(REPLICATES)).mean()
        clean = pd.DataFrame(onset("clean", seed) for seed in range(REPLICATES // 4)).mean()
        rows.append({"sd": sd, **late, "clean_width": clean["width"]})
    write("amplitude_prior", {"replicates": REPLICATES, "rows": records(pd.DataFrame(rows))})
