"""What the ADNI chapters take from a download, and how they split it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from diseasecourse import evaluation as ev
from diseasecourse.cohort import Cohort
from diseasecourse.data.adni import COVARIATES, DIAGNOSES, MARKERS, TARGETS
from diseasecourse.errors import DataError
from diseasecourse.evaluation.cross_validation import FoldFit
from diseasecourse.evaluation.folds import Fold, sample_subjects
from diseasecourse.models.sigmoid import SigmoidModel

N_FOLDS = 20
LONGEST_HISTORY = 4
#: The names of the paper's model, by our default method and by the paper's own.
MODEL = "Sigmoid model"
PUBLISHED = "Sigmoid model, as published"
STEP_SIZES = (0.05, 0.015)
#: The part of the protocol that the quick profile runs. Both chapters share its fits.
QUICK = {"n_subjects": 200, "n_folds": 2}

_GROUPS = {"male": "sex", "apoe4": "APOE"}


@dataclass(frozen=True, eq=False)
class AdniStudy:
    """A download made ready for the paper's protocol by :func:`prepare`.

    Attributes:
        everyone: All subjects and visits that have a target, before any sampling.
        with_mri: The subjects in use, with serial MRI as further markers if there is any.
        folds: Those of the twenty folds that are run.
        left_out: The paper's markers, covariates and diagnostic groups that are not there.
        seed: For sampling, splitting and fitting.
    """

    everyone: Cohort
    with_mri: Cohort
    folds: Sequence[Fold]
    left_out: Sequence[str]
    seed: int

    @property
    def targets(self) -> list[str]:
        """The scores to forecast."""
        return [name for name in TARGETS if name in self.with_mri.marker_names]

    @property
    def has_mri(self) -> bool:
        """Whether anyone has more than one scan."""
        return self.with_mri.marker_names != self.targets

    @property
    def cohort(self) -> Cohort:
        """The subjects in use, with the targets as their only markers."""
        return self.with_mri.with_markers(self.targets)

    @property
    def tested(self) -> Cohort:
        """The test subjects of the folds that are run."""
        return self.cohort.select(subject for fold in self.folds for subject in fold.test)

    @property
    def histories(self) -> range:
        """The lengths of history that leave some test subject a visit to forecast."""
        return _histories(self.tested)

    @property
    def scope(self) -> str:
        """Who and what this run covers, in words."""
        n, total = self.cohort.n_subjects, self.everyone.n_subjects
        people = f"all {n:,}" if n == total else f"a random {n:,} of the {total:,}"
        folds = "all" if len(self.folds) == N_FOLDS else f"{len(self.folds)} of the"
        return f"{people} subjects and {folds} {N_FOLDS} folds"

    def benchmarks(self, *, linear: bool = False) -> dict[str, Any]:
        """Return the paper's benchmarks, less those that group by an absent covariate."""
        groups = {name: label for name, label in _GROUPS.items() if name in self.cohort.covariates}
        return ev.paper_baselines(groups, linear=linear)

    def fit(self, name: str, method: Any, /, **options: Any) -> list[FoldFit]:
        """Return a method fitted to each fold's training subjects."""
        return ev.fit_folds(
            {name: method},
            self.cohort,
            folds=self.folds,
            seed=self.seed,
            fit_options={name: options},
        )

    def fit_as_published(self, restarts: int | None) -> list[FoldFit]:
        """Return each fold's fit by the paper's method, the best of several on validation.

        Each start is tried with each step size. Without ``restarts`` there is one attempt.
        """
        choices = {"restarts": restarts, "step_size": STEP_SIZES} if restarts else {}
        return self.fit(PUBLISHED, SigmoidModel(), method="monte_carlo", **choices)

    def forecast(self, fits: Sequence[FoldFit]) -> pd.DataFrame:
        """Return forecasts of each test subject's later visits, from each length of history."""
        return ev.forecast_folds(fits, self.cohort, history=self.histories, distribution=False)

    def mri_forecasts(self, model: Any, n_folds: int, n_subjects: int | None) -> pd.DataFrame:
        """Return forecasts by a model trained without serial MRI, and by one trained with it.

        Both see the same subjects and visits, and no test subject reveals a scan after baseline.
        """
        sample = sample_subjects(self.with_mri, n_subjects, self.seed)
        settings: dict[str, Any] = {
            "folds": ev.make_folds(sample, n_folds, seed=self.seed, validation=n_folds > 2),
            "history": _histories(sample),
            "markers": self.targets,
            "distribution": False,
            "seed": self.seed,
        }
        arms = {WITHOUT_MRI: sample.with_markers(self.targets), WITH_MRI: sample}
        cells = [ev.cross_validate({name: model}, data, **settings) for name, data in arms.items()]
        return pd.concat(cells, ignore_index=True)


WITHOUT_MRI, WITH_MRI = "Trained without serial MRI", "Trained with serial MRI"


def prepare(
    cohort: Cohort, *, seed: int, n_subjects: int | None = None, n_folds: int = N_FOLDS
) -> AdniStudy:
    """Return the study in a cohort from :func:`diseasecourse.read_adni`.

    A visit with no target is dropped, so that a history of two visits holds two assessments.

    Args:
        cohort: The download.
        seed: Decides the sample and the folds.
        n_subjects: A larger cohort is sampled down to this many.
        n_folds: How many of the twenty folds to run.

    Raises:
        DataError: If there is no target, or fewer subjects than folds.
    """
    frame = cohort.to_frame()
    targets = [name for name in TARGETS if name in frame and frame[name].nunique() > 1]
    if not targets:
        raise DataError(f"The download has none of {', '.join(TARGETS)}; add one of their tables.")
    assessed = frame[targets].notna().any(axis=1)
    everyone = cohort.with_visits(assessed).select(frame.loc[assessed, "subject"].unique())

    sample = sample_subjects(everyone, n_subjects, seed)
    frame, facts = sample.to_frame(), sample.covariate_values
    repeated = frame.groupby("subject")[sample.marker_names].count().max() > 1
    markers = [name for name in sample.marker_names if name in targets or repeated[name]]
    covariates = [name for name in facts if facts[name].nunique() > 1]
    diagnoses = set(everyone.subjects["diagnosis"])
    left_out = [
        *(f"the marker {m.name}" for m in MARKERS if m.name not in markers),
        *(f"the covariate {name}" for name in COVARIATES if name not in covariates),
        *(f"the {name} group" for name in DIAGNOSES if name not in diagnoses),
    ]
    folds = ev.make_folds(sample, N_FOLDS, seed=seed, validation=True)[:n_folds]
    used = sample.with_markers(markers).with_covariates(covariates)
    return AdniStudy(everyone, used, folds, left_out, seed)


def _histories(cohort: Cohort) -> range:
    return range(min(LONGEST_HISTORY + 1, cohort.visits["subject"].value_counts().max()))
