"""Scoring subjects with the globals fixed, block by block so that memory stays bounded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.history import check_history
from diseasecourse.fits.predictive import Posterior, Predictive
from diseasecourse.fits.request import Request
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.integrand import Latents, project
from diseasecourse.inference.integrator import Nodes
from diseasecourse.inference.panel import Array, Panel, take_rows
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.subjects import NEVER, Occasions, Subjects

_NUMBERS_PER_NODE = 40_000  # in one block's posterior, which has up to about a thousand nodes


@dataclass(frozen=True, eq=False)
class Scorer:
    """Finds subjects' posteriors, and hands them to a function that asks something of them."""

    encoding: Encoding
    model: Composition
    estimator: Estimator
    theta: Array

    def panel(self, cohort: Cohort) -> Panel:
        """Return the cohort on the engine's scale, without its ``end`` and ``event``."""
        check_history(self.encoding, cohort)
        return self.encoding.panel(cohort, self.model.family)

    def posterior(self, panel: Panel) -> tuple[Array, Nodes]:
        """Return each subject's log marginal likelihood, or the ELBO, and their latents."""
        return self.estimator.integrator(panel).posterior(self.theta)

    def nodes(self, panel: Panel) -> Posterior:
        """Return each subject's latents and resilience."""
        return Posterior.of(self.model, self.theta, panel, self.posterior(panel)[1])

    def latent_means(self, panel: Panel) -> Latents:
        """Return the posterior means, as one node."""
        shared, own, weights = self.posterior(panel)[1]
        column = weights[..., None].astype(np.float32)
        return Latents(shared @ column[:, 0], own @ column)

    def by_subject(
        self, cohort: Cohort, ask: Callable[[Panel], Array], shape: tuple[int, ...] = ()
    ) -> Array:
        """Return what ``ask`` makes of each subject, as a ``[subject, *shape]`` array."""
        panel = self.panel(cohort)
        result = np.empty((panel.n_subjects, *shape))
        for block in self.blocks(np.arange(panel.n_subjects)):
            result[block] = ask(panel.take(block))
        return result

    def by_subject_and_marker(self, cohort: Cohort, ask: Callable[[Panel], Array]) -> pd.DataFrame:
        """Return the same as a table, where ``ask`` gives a number for each marker."""
        values = self.by_subject(cohort, ask, (len(self.encoding.markers),))
        columns = pd.Index(self.encoding.marker_order, name="marker")
        return pd.DataFrame(values[:, self.encoding.user_order], cohort.subject_ids, columns)

    def predictives(
        self, request: Request, *, whole: bool = False
    ) -> Iterator[tuple[Array, Predictive]]:
        """Yield some rows of the request at a time, with their forecasts.

        Rows come by subject, then age. With ``whole``, a subject's rows are one course of tests,
        and all come together.
        """
        owner, ages = request.owner, request.ages
        order = np.lexsort([ages, owner])
        for block in self.blocks(np.unique(owner)):
            panel = replace(request.panel.take(block), family=self.model.family)
            nodes, measured = self.nodes(panel), np.isin(range(len(block)), panel.subject)
            wanted = order[slice(*np.searchsorted(owner, [block[0], block[-1] + 1], sorter=order))]
            for rows in self.blocks(wanted, owner[wanted] if whole else None):
                local = np.searchsorted(block, owner[rows])
                known = take_rows(panel.subjects, local)
                # Someone never seen enters the study at the age asked for, or at the first of them.
                first = ages[rows][np.searchsorted(local, local)] if whole else ages[rows]
                entry = np.where(request.unentered[owner[rows]], first, known.entry)
                subjects = known._replace(
                    entry=entry,
                    first_visit=np.where(measured[local], known.first_visit, first),
                    end=np.where(measured[local], known.end, first),
                )
                asked = subjects, take_rows(nodes, local), ages[rows]
                yield rows, Predictive(self.model, self.theta, *asked)

    def typical(
        self, ages: Array, x: Array, subtype: int = 0, treated_from: float = np.inf
    ) -> tuple[Array, Predictive]:
        """Return the ``[age, marker]`` progress and the measurements of one average subject."""
        model, n = self.model, len(ages)
        n_markers, n_shared, n_own, _ = model.sizes
        entry = np.full(n, model.clock.typical_entry(model.layout.values(self.theta)))
        subjects = Subjects.entering(np.tile(x, (n, 1)), entry)._replace(
            first_visit=np.full(n, -np.inf), end=ages
        )
        if model.treatment:
            spell = np.minimum([treated_from, np.inf], NEVER)
            subjects = subjects._replace(treated=np.tile(spell, (n, 1, 1)))
        shared = np.zeros((n, n_shared + model.n_classes * bool(model.subtypes), 1), np.float32)
        shared[:, n_shared + subtype : n_shared + subtype + 1] = 1
        latents, one = Latents(shared, np.zeros((n, n_markers, n_own, 1), "f")), np.ones((n, 1, 1))
        predictive = Predictive(
            model, self.theta, subjects, Posterior(*latents, one, 0 * one), ages
        )
        likelihood = model.at(self.theta, predictive.panel.batch())
        at = Occasions.of_ages(likelihood.subjects, ages[:, None, None], n_markers)
        progress = likelihood.course(project(likelihood, latents), at).progress
        return progress.numpy()[:, 0, :, 0].astype(float), predictive

    def cells(self, cohort: Cohort) -> pd.DataFrame:
        """Return subject, age, marker and value, in the order of the panel's cells."""
        names = [name for name in self.encoding.names if name in cohort.marker_names]
        return cohort.with_markers(names).to_long().drop(columns="visit")

    def blocks(self, rows: Array, groups: Array | None = None) -> list[Array]:
        """Return the rows in blocks, none of which divides one of the sorted ``groups``."""
        sizes = self.model.sizes
        size = max(
            16, _NUMBERS_PER_NODE // (sizes.n_latents + 2 * sizes.n_markers) // self.model.n_classes
        )
        cuts = np.arange(size, len(rows), size)
        if groups is not None:
            cuts = np.searchsorted(groups, groups[cuts])
        return [block for block in np.split(rows, cuts) if len(block)]
