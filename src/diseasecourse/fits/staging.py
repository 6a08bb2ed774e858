"""Where each subject stands on the disease's timeline, how fast they move, and their subtype."""

from dataclasses import replace

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError, check_share
from diseasecourse.fits.curves import Curves
from diseasecourse.inference.integrand import project
from diseasecourse.inference.panel import Array, Cells, Panel
from diseasecourse.parts.subjects import Occasions

_DRAWS = 1000
_GRID = 120  # points on a typical curve, between which it is taken to be straight


class Staging(Curves):
    """Places subjects on the timeline of the population's curves."""

    def stage(self, cohort: Cohort, level: float = 0.9) -> pd.DataFrame:
        """Return each subject's stage and pace at their latest measurement, indexed by subject.

        ``stage`` is the years since the mean of the subject's own onsets, which is when their
        markers were on average halfway through their change. It is negative before then. Years on
        treatment count for less, by the slowing. ``pace`` is how fast their markers change, as a
        multiple of the typical subject's rate. In MEFF no latent changes it.
        The sigmoid model lets a pace be negative, for someone who improves. Their curve runs
        backwards, so their stage is counted backwards too, and still says how ill they are.

        Both are posterior means, with intervals from ``lower`` to ``upper`` and from ``pace_lower``
        to ``pace_upper``. The timeline is this fit's own: where the data cannot place an onset,
        another fit may put its zero elsewhere. A subject who was never measured has no stage.
        """
        check_share("level", level)
        ends = [(1 - level) / 2, (1 + level) / 2]

        def ask(panel: Panel) -> Array:
            onset, pace, _ = self._drawn(panel)
            now = self._times(panel, np.arange(panel.n_subjects), panel.subjects.end)
            now[np.bincount(panel.subject, minlength=len(now)) == 0] = np.nan
            speed = self.composition.at(self.theta, panel.batch()).speed.numpy()[:, None]
            years = self.encoding.age_scale * (now[:, None] - onset) / speed
            both = np.sign(pace) * years, pace * speed
            return np.column_stack([c for d in both for c in (d.mean(1), *np.quantile(d, ends, 1))])

        columns = ["stage", "lower", "upper", "pace", "pace_lower", "pace_upper"]
        return pd.DataFrame(self._scorer.by_subject(cohort, ask, (6,)), cohort.subject_ids, columns)

    @property
    def entry_stage(self) -> float:
        """The stage of a typical subject at entry.

        Stages less this one do not depend on where the fit puts an onset that the data cannot
        place. A fit with the papers' clock knows no age at entry, and takes its visits' mean age.
        """
        entry = self.composition.clock.typical_entry(self.composition.layout.values(self.theta))
        return float(self.encoding.age_scale * (entry - self._typical()[0].mean()))

    def subtypes(self, cohort: Cohort) -> pd.DataFrame:
        """Return the probability that each subject (rows) has each subtype (columns, from 1).

        The subjects may be new. One with no measurement has the chances that their covariates give.
        """
        model, scorer = self.composition, self._scorer
        names = pd.RangeIndex(1, model.n_classes + 1, name="subtype")

        def ask(panel: Panel) -> Array:
            if model.subtypes is None:
                return np.ones((panel.n_subjects, 1))
            chances = scorer.latent_means(panel).shared[:, model.sizes.n_shared :, 0].astype(float)
            return np.asarray(chances / chances.sum(axis=1, keepdims=True))

        return pd.DataFrame(scorer.by_subject(cohort, ask, names.shape), cohort.subject_ids, names)

    def timeline(self, cohort: Cohort) -> pd.DataFrame:
        """Return every measurement with its place on the timeline, for ``plots.timeline``.

        Columns are subject, age, marker, value, ``time`` and ``typical``. The time is the stage at
        that visit, stretched by the subject's pace, so that all subjects move along one curve. The
        value of that curve is ``typical``. With subtypes, it is the likeliest ``subtype``'s curve.
        """
        model, scorer, encoding = self.composition, self._scorer, self.encoding
        lag, pace, subtype = scorer.by_subject(cohort, self._placed, (3,)).T
        panel, cells = scorer.panel(cohort), scorer.cells(cohort)
        who, subtype = panel.subject, subtype.astype(int)[panel.subject]
        mean_onsets, paces = self._typical()
        time = (pace[who] * self._times(panel, who, panel.age) - lag[who]) / paces[subtype]
        ages = encoding.years(time + mean_onsets[subtype])
        cells = cells.assign(time=encoding.age_scale * time, typical=np.nan, subtype=subtype + 1)
        if len(cells):
            grid = np.unique(np.quantile(ages, np.linspace(0, 1, _GRID)))
            curves = self.curves(grid.tolist())
            curves = curves.assign(subtype=curves.get("subtype", 1)).groupby(["subtype", "marker"])
            for key, rows in cells.groupby(["subtype", "marker"]).indices.items():
                values = curves.get_group(key)["value"]
                cells.loc[rows, "typical"] = np.interp(ages[rows], grid, values)
        order = np.lexsort([np.argsort(encoding.user_order)[panel.marker], panel.age, who])
        cells = cells.iloc[order].reset_index(drop=True)
        return cells if model.subtypes else cells.drop(columns="subtype")

    def _placed(self, panel: Panel) -> Array:
        """Return each subject's mean of pace times onset, mean pace, and likeliest subtype."""
        onset, pace, chances = self._drawn(panel)
        return np.column_stack(
            [(pace * onset).mean(axis=1), pace.mean(axis=1), chances.argmax(axis=1)]
        )

    def _drawn(self, panel: Panel) -> tuple[Array, Array, Array]:
        """Return ``[subject, draw]`` mean onsets and paces, and ``[subject, subtype]`` chances."""
        model, worsening = self.composition, self.composition.worsening
        if not worsening.any():
            raise DataError("No marker worsens, so the disease has no timeline to place anyone on.")
        spreads = model.population.unshrunk(model.layout.values(self.theta))
        scorer = replace(self._scorer, theta=model.layout.changed(self.theta, **spreads))
        nodes, likelihood = scorer.nodes(panel), model.at(scorer.theta, panel.batch())
        traits = likelihood.traits(project(likelihood, nodes.latents))
        even = np.tile((np.arange(_DRAWS) + 0.5) / _DRAWS, (1, 1 + len(worsening), 1))
        picks = nodes.picks(np.random.default_rng(0).permuted(even, axis=-1))
        shape = (panel.n_subjects, len(worsening), nodes.weights.shape[-1])
        p, means = model.layout.values(self.theta[None]), np.zeros(model.n_covariates)
        pace = np.asarray(traits.rate) / model.population.typical(p, means)[1][..., None]
        onset, pace = (
            np.take_along_axis(np.broadcast_to(trait, shape), picks, -1)[:, worsening].mean(axis=1)
            for trait in (traits.onset, pace)
        )
        indicators = nodes.shared[:, model.sizes.n_shared :] if model.subtypes else 1
        return onset, pace, (indicators * nodes.weights[:, :1]).sum(axis=-1)

    def _typical(self) -> tuple[Array, Array]:
        """Return each subtype's mean onset, and its pace."""
        model = self.composition
        p, means = model.layout.values(self.theta[None]), np.zeros(model.n_covariates)
        onset, rate = model.typical(p, means)
        pace = rate / model.population.typical(p, means)[1][..., None]
        return onset[0, model.worsening].mean(axis=0), pace[0, 0]

    def _times(self, panel: Panel, subject: Array, ages: Array) -> Array:
        """Return what some subjects' clocks show at some ages."""
        likelihood = self.composition.at(self.theta, panel.batch())
        cells = Cells(subject.astype(np.int32), ages[:, None].astype(np.float32), None)
        at = likelihood.slowed(Occasions.of_cells(likelihood.subjects, cells, 1))
        return np.array(self.composition.clock.time(likelihood.p, likelihood.x, at), float)[:, 0]
