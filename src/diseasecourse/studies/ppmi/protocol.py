"""What the PPMI chapters take from a download."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.data.downloads.layout import Layout
from diseasecourse.data.ppmi import GROUPS
from diseasecourse.evaluation.folds import sample_subjects
from diseasecourse.models.meff import MEFF

MOTOR, AUTONOMIC, COGNITIVE = "Motor", "Autonomic", "Cognitive"
#: The groups of the paper's Figure 3.
COMPARED = ("HC", "Prodromal", "PD")
#: The markers that the paper names for its Figure 4, and a few more of each kind.
FEATURED = (
    *("NP3BRADY", "NP3FACXP", "NP3RIGN", "NP3RTCON", "NP2SPCH", "NP2HWRT"),
    *("PUTAMEN_L", "PUTAMEN_R", "CAUDATE_L", "CAUDATE_R", "MCATOT", "SDMTOTAL"),
)
#: The part of the data that the quick profile uses. Both chapters share its fit.
QUICK: dict[str, Any] = {
    "n_subjects": 220,
    "markers": (
        *FEATURED,
        *("NP1CNST", "NP1URIN", "SCAU5", "SCAU8", "SCAU12", "VLTANIM", "VLTVEG"),
        *("MoCA_recall", "LNS_TOTRAW", "HVLT_recall", "JLO_TOTRAW", "log_abeta", "log_ttau"),
    ),
}

_ANCHORS = {MOTOR: "NP3BRADY", COGNITIVE: "SDMTOTAL", AUTONOMIC: "SCAU5"}
_OUTCOMES = {"years_to_medication": "time to medication", "rem_score": "the REM-sleep score"}


@dataclass(frozen=True, eq=False)
class PpmiStudy:
    """A download made ready for the paper's analysis by :func:`prepare`.

    Attributes:
        everyone: The download as read.
        cohort: The subjects and markers in use.
    """

    everyone: Cohort
    cohort: Cohort

    def members(self, *groups: str) -> pd.Index:
        """Return the subjects in use who belong to any of the diagnostic groups."""
        return self.cohort.subject_ids[self.cohort.subjects["group"].isin(groups)]

    @property
    def has_pd(self) -> bool:
        """Whether there are newly diagnosed patients."""
        return len(self.members("PD")) > 0

    @property
    def patients(self) -> Cohort:
        """The newly diagnosed patients; failing those, the genetic ones; failing those, all."""
        choices = self.members("PD"), self.members("GCPD", "GRPD"), self.cohort.subject_ids
        return usable(self.cohort.select(next(ids for ids in choices if len(ids))))

    @property
    def who(self) -> str:
        """Whom :attr:`patients` holds, in words."""
        patients = self.patients
        if self.has_pd:
            return f"the {patients.n_subjects:,} newly diagnosed patients"
        groups = ", ".join(patients.subjects["group"].unique())
        return f"{patients.n_subjects:,} other subjects ({groups}), for want of a PD group"

    @property
    def scope(self) -> str:
        """Who and what this run covers, in words."""
        n, total = self.cohort.n_subjects, self.everyone.n_subjects
        k, available = len(self.cohort.markers), len(self.everyone.markers)
        people = f"all {n:,}" if n == total else f"a sample of {n:,} of the {total:,}"
        markers = f"all {k}" if k == available else f"{k} of the {available}"
        return f"{people} subjects and {markers} markers"

    @property
    def left_out(self) -> list[str]:
        """The paper's modalities, diagnostic groups and outcomes that the download lacks."""
        wanted = dict.fromkeys(spec.get("modality") for spec in Layout.of("PPMI").tables.values())
        present = {marker.modality for marker in usable(self.everyone).markers}
        facts = self.everyone.subjects
        return [
            *(f"the {name} modality" for name in wanted if name and name not in present),
            *(f"the {name} group" for name in GROUPS if not facts["group"].eq(name).any()),
            *(words for name, words in _OUTCOMES.items() if facts[name].isna().all()),
        ]


def prepare(
    everyone: Cohort,
    *,
    seed: int,
    n_subjects: int | None = None,
    markers: Sequence[str] | None = None,
) -> PpmiStudy:
    """Return the study, on everything or on about ``n_subjects`` subjects and some markers.

    So that the groups of Figure 3 can still be compared, a sample is up to a third patients, a
    sixth each controls and prodromal subjects, and a third the rest.
    """
    cohort = everyone
    if n_subjects is not None and n_subjects < everyone.n_subjects:
        group = everyone.subjects["group"].sample(frac=1, random_state=seed)
        stratum = group.where(group.isin(COMPARED), "other")
        quota = n_subjects // stratum.map({"HC": 6, "Prodromal": 6, "PD": 3, "other": 3})
        cohort = cohort.select(group.index[stratum.groupby(stratum).cumcount() < quota])
    if markers is not None:
        cohort = among(cohort, markers)
    return PpmiStudy(everyone, usable(cohort))


def among(cohort: Cohort, names: Sequence[str]) -> Cohort:
    """Return the cohort with those of the named markers that it has."""
    return cohort.with_markers([name for name in cohort.marker_names if name in names])


def usable(cohort: Cohort) -> Cohort:
    """Return the cohort without the markers that never vary, which no model can fit."""
    distinct = cohort.to_frame()[cohort.marker_names].nunique()
    return among(cohort, list(distinct.index[distinct > 1]))


def sample(cohort: Cohort, n_subjects: int, seed: int) -> Cohort:
    """Return up to ``n_subjects`` subjects, drawn at random."""
    return usable(sample_subjects(cohort, n_subjects, seed))


def domains(markers: Sequence[Marker]) -> pd.Series:
    """Return each marker's domain. As in the paper, MDS-UPDRS Part I counts as autonomic."""

    def domain(marker: Marker) -> str:
        if marker.modality == "SCOPA-AUT" or marker.name.startswith("NP1"):
            return AUTONOMIC
        if marker.modality == "MDS-UPDRS":
            return MOTOR
        return str(marker.modality) if marker.modality in ("CSF", "DaTscan") else COGNITIVE

    return pd.Series({marker.name: domain(marker) for marker in markers})


def model(cohort: Cohort) -> MEFF:
    """Return the paper's model, anchored on a motor, a cognitive and an autonomic marker.

    Where the usual anchor is absent, another of its domain stands in, or else any spare marker.
    """
    domain = domains(cohort.markers)
    anchors = [
        usual if usual in domain else next(iter(domain.index[domain == wanted]), None)
        for wanted, usual in _ANCHORS.items()
    ]
    spare = (name for name in domain.index if name not in anchors)
    chosen = [name for anchor in anchors if (name := anchor or next(spare, None))]
    return MEFF(n_shared=len(chosen), anchors=chosen)


def follow_up(cohort: Cohort) -> float:
    """Return the median years from baseline to the last visit, among those seen again."""
    last = cohort.visits.groupby("subject")["years"].max()
    return float(last[last > 0].median())
