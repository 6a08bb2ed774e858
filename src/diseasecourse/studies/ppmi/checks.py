"""Cohorts with a finding taken out, which show how much of it the method makes by itself."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from diseasecourse.cohort import Cohort, rebuilt


def permuted(cohort: Cohort, seed: int) -> Cohort:
    """Return the cohort with each modality dealt out afresh among subjects of the same sex.

    A series keeps its ages, so nothing changes within a modality, and every link between two
    modalities is cut. Annotations describe nobody any more, and are dropped.
    """
    rng, visits, facts = np.random.default_rng(seed), cohort.to_frame(), cohort.covariate_values
    alike = facts.index.to_series().groupby(facts["male"], dropna=False)
    parts = []
    for modality in dict.fromkeys(marker.modality for marker in cohort.markers):
        names = [marker.name for marker in cohort.markers if marker.modality == modality]
        rows = visits[["subject", "age", *names]].dropna(subset=names, how="all")
        heir = alike.transform(lambda ids: rng.permutation(ids.to_numpy()))
        parts.append(rows.assign(subject=rows["subject"].map(heir)))
    dealt = pd.concat(parts).groupby(["subject", "age"], as_index=False).first()
    shuffled = rebuilt(cohort, dealt.join(facts, on="subject"))
    return replace(shuffled, source=f"{cohort.source}, permuted", synthetic=cohort.synthetic)


def with_gaps_of(cohort: Cohort, donors: Iterable[Hashable], among: Cohort, seed: int) -> Cohort:
    """Return the cohort with each subject lacking every marker that one random donor never had.

    The ``donors`` are subjects of ``among``. They are used in turn, so all count about equally.
    """
    names, visits = cohort.marker_names, cohort.to_frame()
    counts = among.to_frame().groupby("subject")[names].count()
    had = counts.reindex(list(donors), fill_value=0).to_numpy() > 0
    turn = np.resize(np.random.default_rng(seed).permutation(len(had)), cohort.n_subjects)
    return cohort.with_values(visits[names].where(had[turn[cohort.locate(visits["subject"])]]))


def auc(higher: ArrayLike, lower: ArrayLike, seed: int, n_resamples: int = 1000) -> pd.Series:
    """Return the chance that one of ``higher`` exceeds one of ``lower``, a tie counting half.

    ``lower`` and ``upper`` in the result bound a 95% interval from resampling each group. All
    three are NaN if a group is empty.
    """
    groups = [np.asarray(group, float) for group in (higher, lower)]
    n_pairs, labels = len(groups[0]) * len(groups[1]), ["AUC", "lower", "upper"]
    if n_pairs == 0:
        return pd.Series(np.nan, labels)
    rng = np.random.default_rng(seed)
    drawn = [np.vstack([group, rng.choice(group, (n_resamples, len(group)))]) for group in groups]
    areas = stats.mannwhitneyu(*drawn, axis=1, method="asymptotic").statistic / n_pairs
    return pd.Series([areas[0], *np.quantile(areas[1:], [0.025, 0.975])], labels)
