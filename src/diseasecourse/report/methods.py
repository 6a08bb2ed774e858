"""What the report did beyond fitting its model, in the words of a paper, and what to cite."""

from importlib.metadata import version

from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import span

_ZHU = (
    "Zhu Y, Sabuncu MR (2018). A probabilistic disease progression model for predicting future "
    "clinical outcome. arXiv:1803.05011."
)
_WANG = (
    "Wang Q, Wang Y (2022). Multilayer Exponential Family Factor models for integrative analysis "
    "and learning disease progression. Biostatistics 25:203–219."
)


def of_report(analysis: Analysis) -> str:
    """Return the paragraph that follows the fit's own."""
    contest, sentences = analysis.contest, []
    if len(analysis.fits) > 1:
        sentences.append(
            f"We chose that model from {len(analysis.fits)} by the number of markers that failed a "
            "predictive check, and broke ties by cross-validated error."
        )
    sentences.append(
        f"Cross-validation split {contest.cohort.n_subjects:,} subjects into {len(contest.folds)} "
        f"folds, with seed {contest.seed}."
    )
    if analysis.best.covariance is not None:
        sentences.append(
            "Rates of change and differences between groups are the model's marginal means over "
            f"the {span(analysis.years)} after entry, standardised to the cohort's ages and "
            "covariates, with standard errors by the delta method."
        )
    if analysis.cohort.follow_up is not None:
        sentences.append(
            "The hazard ratios in the findings come from cause-specific Cox models, each of one "
            f"predictor at its first measurement{' and age' * analysis.cohort.has_ages}."
        )
    half = ", of which the slowing takes half" * bool(analysis.best.encoding.n_treated)
    sentences.append(
        "Intervals have a Bonferroni correction. All comparisons of covariates, treatment and "
        f"predictors of events share one 5% chance of a false claim{half}, and every other "
        "question has its own."
    )
    return " ".join(sentences)


def citation(analysis: Analysis | None) -> str:
    """Return the references for the software and for the chosen model."""
    software = (
        "The diseasecourse developers. diseasecourse: probabilistic models of disease progression, "
        f"version {version('diseasecourse')}."
    )
    paper = "" if analysis is None else _WANG if analysis.chosen == "meff" else _ZHU
    return f"Please cite: {software} {paper}".strip()
