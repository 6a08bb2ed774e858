"""Power and sample size for a two-arm trial of a treatment that slows progression.

One large pool of patients is simulated from a fit, each with and without treatment, and trials
are resampled from it. Patients may die or drop out. A trial takes the least-squares slope on one
marker of each patient who was still measured in its last quarter, and compares the two arms by a
two-sided t-test.
"""

from diseasecourse.trials.formula import linear_sample_size
from diseasecourse.trials.pool import Pool
from diseasecourse.trials.simulation import simulate_pool
from diseasecourse.trials.slopes import MAX_PER_ARM, resampled_sample_size

__all__ = ["MAX_PER_ARM", "Pool", "linear_sample_size", "resampled_sample_size", "simulate_pool"]
