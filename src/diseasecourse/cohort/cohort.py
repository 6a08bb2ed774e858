"""The one data structure between readers and models."""

import html
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diseasecourse.cohort import assembly, censoring, coding, outcomes, strays, validation
from diseasecourse.cohort.account import Account
from diseasecourse.cohort.marker import Marker
from diseasecourse.errors import DataError, check_count, suggest
from diseasecourse.markup import without_maths


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Subjects, their covariates, and markers measured at their visits.

    Build one with :meth:`from_frame` or a reader. A cohort never changes: its methods return new
    cohorts, and its tables are copies. Subjects are sorted by identifier (as numbers where they
    are numbers), and visits by age.

    Attributes:
        markers: What was measured.
        source: Where the data came from, for captions.
        synthetic: Whether the data were simulated.
        account: What reading the data kept, dropped and changed.
        has_ages: False if ``age``, wherever it appears, is only the years since entry.
        trusted: The columns whose extreme values are real.
        diagnoses: The causes that do not end follow-up. An event with no name is ``"event"``.
    """

    markers: tuple[Marker, ...]
    source: str
    synthetic: bool
    account: Account
    has_ages: bool
    trusted: frozenset[str]
    diagnoses: frozenset[str]
    _measured: pd.DataFrame  # a row a visit: subject, age, markers
    _sides: pd.DataFrame  # row for row with it: each marker's censoring
    _treated: pd.Series | None  # likewise
    _covariates: pd.DataFrame  # indexed by subject, like the next three
    _entry: pd.Series | None
    _follow_up: pd.DataFrame | None
    _subject_notes: pd.DataFrame
    _visit_notes: pd.DataFrame  # row for row with _measured
    _first_known: pd.DataFrame  # row for row with _covariates: the visit that gave a baseline value
    _origins: pd.DataFrame | None = None  # by subject, age and file row: which markers it holds

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        subject: str,
        age: str | None = None,
        elapsed: str | None = None,
        markers: Sequence[Marker],
        covariates: Sequence[str] = (),
        baseline_covariates: Sequence[str] = (),
        entry: str | None = None,
        end: str | None = None,
        event: str | None = None,
        causes: coding.Causes | None = None,
        terminal: bool | Sequence[str] = True,
        treatment: str | None = None,
        treated: Hashable | None = None,
        subject_annotations: Sequence[str] = (),
        visit_annotations: Sequence[str] = (),
        trusted: Sequence[str] = (),
        source: str = "your data",
        synthetic: bool = False,
        account: Account | None = None,
    ) -> Self:
        """Return the cohort in a table that has a row a visit.

        Rows that repeat a visit are merged if they agree. A row with a subject but no age and no
        measurement enrols that subject without a visit.

        Args:
            frame: The table. Missing cells are NaN, ``None`` or blank. A marker's cell such as
                "<15" or ">200" is censored: the value lies somewhere beyond that limit.
            subject: The column of identifiers.
            age: The column of ages at each visit, in years.
            elapsed: For a cohort with no ages, the column of years since entry. ``end``, and
                ``age`` in every table, are then years since entry too.
            markers: The measured columns.
            covariates: Columns that are fixed for a subject: numbers, or categories as text.
            baseline_covariates: Covariates that vary; each subject's earliest value is used.
            entry: The column of ages at which subjects joined the study, if that can be before
                their first measurement.
            end: The column of ages at which follow-up ended. It needs ``event``.
            event: The column that is 1 where it ended by death or the like, and 0 otherwise.
            causes: The values of ``event`` that are events, and their names, such as
                ``{1: "transplant", 2: "death"}``. Any other value is censoring. A column named
                for censoring, such as ``CNSR``, needs this.
            terminal: False if the event is a diagnosis, after which visits may go on. If only some
                causes end follow-up, list their names. ``end`` is the age at the first event.
            treatment: The column that is 1 where a subject is treated from that visit until the
                next, and otherwise 0. In a trial it is the arm. A fit then estimates by how much
                treatment slows the disease.
            treated: The value of that column that means treated, if it is not 1.
            subject_annotations: Columns to keep in :attr:`subjects`; the earliest value is used.
            visit_annotations: Columns to keep in :attr:`visits`.
            trusted: Columns whose extreme values are real. Without this, an age of 300 is refused,
                as is a covariate or an ``end`` far from all the others, and a history far outside
                what a fit was trained on. So is a column of treatment or of events that never
                holds the value named for it.
            source: Where the data came from, for captions.
            synthetic: Whether the data were simulated.
            account: What a reader has already done to the table.

        Raises:
            DataError: If a column is absent, or a value is impossible or contradicts another.
        """
        if (age is None) == (elapsed is None):
            raise DataError("Give either age, or for a cohort with no ages, elapsed.")
        has_ages, age = elapsed is None, cast(str, age if elapsed is None else elapsed)
        markers, baseline = validation.marker_list(markers), validation.names(baseline_covariates)
        fixed = validation.names(covariates)
        fixed += [name for name in baseline if name not in fixed]
        subject_notes, visit_notes = (
            validation.names(subject_annotations),
            validation.names(visit_annotations),
        )
        validation.check_names(markers, fixed)
        if (end is None) != (event is None):
            raise DataError("Give both end (age when follow-up ended) and event, or neither.")
        if (causes is not None and event is None) or (treated is not None and treatment is None):
            raise DataError(
                "causes needs event, and treated needs treatment; give both, or neither."
            )
        if entry is not None and not has_ages:
            raise DataError("elapsed already counts from entry, so leave out entry.")
        diagnoses = coding.diagnoses(terminal, causes, event)
        names, arm = [marker.name for marker in markers], validation.names(treatment)
        outcome = [] if end is None or event is None else [end, event]
        used = [subject, age, *names, *fixed, *outcome, *arm, *subject_notes, *visit_notes]
        used += validation.names(entry)
        validation.require_columns(frame, used)
        trusted = validation.names(trusted)
        for name in set(trusted) - set(used):
            raise DataError(f"trusted lists {name!r}, which is not used. {suggest(name, used)}")

        account = account or Account().add("visits", "read", "rows", len(frame))
        rows = assembly.identified(frame[list(dict.fromkeys(used))], subject)
        account = account.add("visits", "excluded", "empty rows", len(frame) - len(rows))
        subjects = assembly.sorted_subjects(rows[subject])
        ages = validation.numbers(rows[age], rows[subject]).sort_values(kind="stable")
        rows = rows.loc[ages.index]
        ids = rows[subject].rename("subject")

        if age not in trusted:
            strays.refuse_impossible_ages(ages, ages, ids)

        ranked = {m.name: coding.ranks(m, rows[m.name], ids) for m in markers if m.labels}
        values, sides = censoring.read(markers, {**dict(rows.items()), **ranked}, ids)
        measured = values.notna().any(axis=1)
        validation.refuse_first(measured & ages.isna(), ages, ids, "each measurement needs an age")
        validation.check_names(markers, visit_notes)
        cells = censoring.written(values, sides)  # so that "<15" and 15 disagree
        arm = [f"treatment ({name})" for name in arm]
        if treatment is not None:
            cells[arm[0]] = coding.treatment(
                rows[treatment], treated, ids, ages.notna(), treatment in trusted
            )
        dated = pd.concat([ids, ages.rename("age"), cells, rows[visit_notes]], axis=1)[ages.notna()]
        visits = assembly.merge_repeats(dated, names + arm)
        order = np.lexsort((visits["age"], subjects.get_indexer(visits["subject"])))
        visits = visits.iloc[order].reset_index(drop=True)
        values, sides = censoring.read(markers, visits, visits["subject"])
        for name, count in (sides != 0).sum().items():
            what = f"{name} given only as below or above a limit, as censored"
            account = account.add("visits", "substituted", what, count)
        account = (
            account.add("visits", "excluded", "rows with no age or measurement", ages.isna().sum())
            .add("visits", "excluded", "rows merged into the same visit", len(dated) - len(visits))
            .add("visits", "kept", "rows", len(visits))
        )

        facts = assembly.covariates(rows, ids, fixed, baseline).reindex(subjects)
        for name, absent in facts.isna().sum().items():
            what = f"missing {name}, for which a model uses the training mean or mode"
            account = account.add("subjects", "substituted", what, absent)
        first_known = assembly.first_known(rows[baseline], ids, ages, visits).reindex(subjects)

        seen = ages[measured].groupby(ids[measured], sort=False).agg(["min", "max"])
        seen, entered, follow_up = seen.reindex(subjects), None, None
        if entry is not None:
            entered = outcomes.entry(rows[entry], ids, seen["min"])
            if entry not in trusted and entered.count():
                strays.refuse_impossible_ages(entered, entered, subjects.to_series())
        if outcome:
            ended, cause = coding.events(rows[event], ids, causes, event in trusted)
            follow_up = outcomes.follow_up(rows[end], ended, cause, ids, subjects)
            outcomes.refuse_early_ends(follow_up, end, seen, entered, diagnoses)
            counts = {"an event": follow_up["event"].sum()}
            if causes is not None:
                counts = {name: (follow_up["cause"] == name).sum() for name in causes.values()}
            for name, count in counts.items():
                account = account.add("subjects", "kept", f"whose follow-up ended in {name}", count)
            if end not in trusted:
                strays.refuse_impossible_ends(follow_up["end"].rename(end), ages)

        return cls(
            markers=markers,
            source=source,
            synthetic=synthetic,
            account=account,
            has_ages=has_ages,
            trusted=frozenset(trusted),
            diagnoses=diagnoses,
            _measured=pd.concat([visits[["subject", "age"]], values], axis=1),
            _sides=sides,
            _treated=visits[arm[0]].astype(int).rename("treatment") if arm else None,
            _covariates=facts,
            _entry=entered,
            _follow_up=follow_up,
            _subject_notes=rows[subject_notes].groupby(ids, sort=False).first().reindex(subjects),
            _visit_notes=visits[visit_notes],
            _first_known=first_known,
        )

    @property
    def subject_ids(self) -> pd.Index:
        """The subjects' identifiers, in the order of every table by subject."""
        return self._covariates.index.copy()

    @property
    def n_subjects(self) -> int:
        """The number of subjects, with or without visits."""
        return len(self._covariates)

    @property
    def n_visits(self) -> int:
        """The number of visits, over all subjects."""
        return len(self._measured)

    @property
    def marker_names(self) -> list[str]:
        """The markers' names, in order."""
        return [marker.name for marker in self.markers]

    @property
    def covariates(self) -> list[str]:
        """The covariates' names, in order."""
        return list(self._covariates.columns)

    @property
    def covariate_values(self) -> pd.DataFrame:
        """A row a subject and a column a covariate, indexed by subject."""
        return self._covariates.copy()

    @property
    def entry(self) -> pd.Series | None:
        """Each subject's age on joining the study, or ``None`` if that is not given."""
        return None if self._entry is None else self._entry.rename("entry")

    @property
    def follow_up(self) -> pd.DataFrame | None:
        """Columns ``end`` and ``event`` indexed by subject, or ``None`` if unknown or hidden.

        If ``causes`` were given, ``event`` is 1 for any of them, and a column ``cause`` names it.
        """
        return None if self._follow_up is None else self._follow_up.copy()

    @property
    def treatment(self) -> pd.Series | None:
        """1 at each visit from which a subject is treated, row for row with :meth:`to_frame`."""
        return None if self._treated is None else self._treated.copy()

    @property
    def censored(self) -> pd.DataFrame:
        """Each marker's cells, row for row with :meth:`to_frame`, which holds their limits.

        A cell is −1 if its value lies below that limit, 1 if above, and otherwise 0.
        """
        return self._sides[self.marker_names]

    @property
    def subjects(self) -> pd.DataFrame:
        """Annotations that no model sees, such as study group, indexed by subject."""
        return self._subject_notes.copy()

    @property
    def visits(self) -> pd.DataFrame:
        """Subject, age, and annotations that no model sees, row for row with :meth:`to_frame`."""
        return pd.concat([self._measured[["subject", "age"]], self._visit_notes], axis=1)

    def marker(self, name: str) -> Marker:
        """Return the marker of that name."""
        for marker in self.markers:
            if marker.name == name:
                return marker
        raise DataError(f"The cohort has no marker {name!r}. {suggest(name, self.marker_names)}")

    def to_frame(self) -> pd.DataFrame:
        """Return a row a visit: subject, age, markers and covariates, in the user's units."""
        facts = self._covariates.reindex(self._measured["subject"]).reset_index(drop=True)
        return pd.concat([self._measured, facts], axis=1)

    def to_long(self) -> pd.DataFrame:
        """Return a row an observed cell: subject, age, visit (counted from 0), marker, value."""
        values = self._measured[self.marker_names].to_numpy(float)
        row, column = np.nonzero(~np.isnan(values))
        cells = self._measured[["subject", "age"]].assign(visit=self._visit_number()).iloc[row]
        names = np.array(self.marker_names, dtype=object)
        return cells.reset_index(drop=True).assign(marker=names[column], value=values[row, column])

    def locate(self, subject_ids: Iterable[Hashable]) -> np.ndarray:
        """Return each identifier's position in :attr:`subject_ids`. The number 7 finds "7"."""
        wanted = pd.Index(list(subject_ids), tupleize_cols=False)
        known = self._covariates.index
        positions = known.get_indexer(wanted)
        unmatched = positions < 0
        if unmatched.any():
            labels = validation.categories(wanted[unmatched].to_series())
            positions[unmatched] = known.astype(str).get_indexer(labels)
        if (positions < 0).any():
            absent = wanted[positions < 0].tolist()[0]
            raise DataError(
                f"Subject {absent!r} is not in the cohort. Check the identifier, or add a row "
                "for that subject (its markers may be empty)."
            )
        return np.asarray(positions)

    def select(self, subject_ids: Iterable[Hashable]) -> Self:
        """Return the cohort of those subjects alone."""
        chosen = [subject_ids] if isinstance(subject_ids, str | int | np.integer) else subject_ids
        keep = np.unique(self.locate(chosen))
        covariates = self._covariates.iloc[keep]
        return replace(
            self.with_visits(self._measured["subject"].isin(covariates.index)),
            _covariates=covariates,
            _entry=None if self._entry is None else self._entry.iloc[keep],
            _follow_up=None if self._follow_up is None else self._follow_up.iloc[keep],
            _subject_notes=self._subject_notes.iloc[keep],
            _first_known=self._first_known.iloc[keep],
        )

    def first_visits(self, n: int) -> Self:
        """Return what was known after each subject's first ``n`` visits.

        Every subject stays, with their covariates. ``end`` and ``event`` lie in the future, so
        they are hidden, as is a baseline covariate that was first recorded at a later visit.
        """
        check_count("The number of visits", n, 0)
        later = self._first_known.reindex(columns=self.covariates).to_numpy(float) >= max(n, 1)
        known = self._covariates.mask(later) if later.any() else self._covariates
        past = self.with_visits(self._visit_number() < n)
        return replace(past, _covariates=known, _follow_up=None)

    def file_rows(self, cells: pd.DataFrame) -> pd.Series:
        """Return the row of the file, as its program numbers them, that gave each of some cells.

        ``cells`` has subject, age and marker. Rows are known only if ``read_cohort`` read them.
        """
        key, rows = ["subject", "age"], pd.Series(pd.NA, cells.index, "Int64", "row")
        for name, own in cells.groupby("marker") if self._origins is not None else ():
            assert self._origins is not None
            held = self._origins.index[self._origins[name]].to_frame().drop_duplicates(key)
            rows[own.index] = own[key].merge(held.reset_index(drop=True), "left")["row"].to_numpy()
        return rows

    def without_follow_up(self) -> Self:
        """Return the cohort without ``end`` and ``event``."""
        return replace(self, _follow_up=None)

    def with_treatment(self, treated: ArrayLike | None) -> Self:
        """Return the cohort under another treatment, to ask what would happen under it.

        Args:
            treated: 1 or 0 for everyone, or for each row of :meth:`to_frame`. ``None`` gives a
                cohort that records no treatment.
        """
        if treated is None:
            return replace(self, _treated=None)
        values = np.asarray(treated)
        if values.shape not in ((), (self.n_visits,)) or not np.isin(values, [0, 1]).all():
            raise DataError(f"Expected 1 or 0, for everyone or for each of {self.n_visits} visits.")
        column = np.broadcast_to(values, self.n_visits).astype(int)
        return replace(self, _treated=pd.Series(column, name="treatment"))

    def trusting(self) -> Self:
        """Return the cohort with every marker and covariate in ``trusted``."""
        return replace(self, trusted=self.trusted | {*self.marker_names, *self.covariates})

    def without_annotations(self) -> Self:
        """Return the cohort with nothing in :attr:`subjects` and :attr:`visits` but their keys."""
        return replace(
            self, _subject_notes=self._subject_notes[[]], _visit_notes=self._visit_notes[[]]
        )

    def with_markers(self, names: Sequence[str]) -> Self:
        """Return the cohort with only the named markers, in that order."""
        names = validation.names(names)
        markers = tuple(self.marker(name) for name in names)
        validation.check_names(markers, ())
        return replace(self, markers=markers, _measured=self._measured[["subject", "age", *names]])

    def with_covariates(self, names: Sequence[str]) -> Self:
        """Return the cohort with only the named covariates, in that order."""
        names = validation.names(names)
        validation.check_names(self.markers, names)
        validation.require_columns(self._covariates, names, "the cohort's covariates")
        return replace(self, _covariates=self._covariates[names])

    def with_values(self, values: pd.DataFrame) -> Self:
        """Return the cohort with some markers' values replaced. NaN hides a measurement.

        A censored cell stays so if its number is unchanged.

        Args:
            values: Marker columns, row for row with :meth:`to_frame`.
        """
        if len(values) != self.n_visits:
            raise DataError(
                f"Expected a row for each of {self.n_visits} visits, not {len(values)}."
            )
        markers, values = list(map(self.marker, values)), values.reset_index(drop=True)
        new, found = censoring.read(markers, values, self._measured["subject"])
        names, measured, sides = list(new), self._measured.copy(), self._sides.copy()
        sides[names] = found.mask((new == measured[names]) & (found == 0), sides[names])
        measured[names] = new
        return replace(self, _measured=measured, _sides=sides)

    def with_visits(self, keep: pd.Series) -> Self:
        """Return the cohort with only some visits. Every subject stays.

        Args:
            keep: True or False, row for row with :meth:`to_frame`.
        """
        mask = np.asarray(keep, bool)
        if mask.shape != (self.n_visits,):
            raise DataError(f"Expected True or False for each of {self.n_visits} visits.")
        return replace(
            self,
            _measured=self._measured[mask].reset_index(drop=True),
            _sides=self._sides[mask].reset_index(drop=True),
            _treated=None if self._treated is None else self._treated[mask].reset_index(drop=True),
            _visit_notes=self._visit_notes[mask].reset_index(drop=True),
        )

    def relabelled(self) -> Self:
        """Return the cohort with subjects called P0001, P0002, … in place of their identifiers."""
        width = max(4, len(str(self.n_subjects)))
        labels = pd.Index([f"P{i + 1:0{width}}" for i in range(self.n_subjects)], name="subject")
        return replace(
            self,
            _measured=self._measured.assign(subject=labels[self.locate(self._measured["subject"])]),
            _covariates=self._covariates.set_axis(labels),
            _first_known=self._first_known.set_axis(labels),
            _entry=None if self._entry is None else self._entry.set_axis(labels),
            _follow_up=None if self._follow_up is None else self._follow_up.set_axis(labels),
            _subject_notes=self._subject_notes.set_axis(labels),
            _origins=None,
        )

    def describe(self) -> pd.DataFrame:
        """Return a row a marker: its kind, direction and modality, and what was observed."""
        values = self._measured[self.marker_names]
        declared = pd.DataFrame(
            [(m.kind, m.worsens, m.modality or "") for m in self.markers],
            index=pd.Index(self.marker_names, name="marker"),
            columns=["kind", "worsens", "modality"],
        )
        return declared.assign(observed=values.count(), mean=values.mean(), sd=values.std())

    def _visit_number(self) -> pd.Series:
        return self._measured.groupby("subject", sort=False).cumcount()

    def __repr__(self) -> str:
        label = f"{self.source}, synthetic" if self.synthetic else self.source
        notices = sum(entry.action == "notice" for entry in self.account.entries)
        return (
            f"Cohort ({label}): {self.n_subjects:,} subjects, {self.n_visits:,} visits, "
            f"{len(self.markers)} markers; covariates: {', '.join(self.covariates) or 'none'}"
            + (f"; notices in .account: {notices}" if notices else "")
        )

    def _repr_html_(self) -> str:
        table = self.describe().reset_index()
        body = table.to_html(index=False, max_rows=14, float_format="{:.4g}".format)
        return without_maths(f"<p>{html.escape(repr(self))}</p>{body}")


def require_cohort(given: object) -> None:
    """Refuse anything but a cohort. A frame is the usual slip."""
    if not isinstance(given, Cohort):
        raise DataError(f"Expected a Cohort, not {type(given).__name__}; use Cohort.from_frame.")


def with_levels(cohort: Cohort) -> Cohort:
    """Return the cohort with ordinal markers' levels fixed, so every fold knows the rare ones."""
    frame, markers = cohort.to_frame(), []
    for marker in cohort.markers:
        seen = frame[marker.name].dropna().unique().tolist()
        undeclared = marker.ranked and not marker.levels and len(seen) > 1
        markers.append(replace(marker, levels=seen) if undeclared else marker)
    return replace(cohort, markers=tuple(markers))


def with_origins(cohort: Cohort, ids: pd.Series, ages: pd.Series, values: pd.DataFrame) -> Cohort:
    """Return the cohort knowing its cells' rows in a file, by which ``values`` is indexed."""
    keys = [validation.trimmed(ids), ages, values.index]
    index = pd.MultiIndex.from_arrays(keys, names=["subject", "age", "row"])
    return replace(cohort, _origins=values.notna().set_axis(index))


def rebuilt(like: Cohort, frame: pd.DataFrame, treated: Any = 0, entry: Any = np.nan) -> Cohort:
    """Return the cohort in rows shaped as ``like.to_frame()``. Categories such as "01" stay so.

    ``treated`` is by visit and ``entry`` by subject, in the new cohort's order. By default its
    subjects are not treated, and enter at their first measurement.
    """
    labels = like.covariate_values.select_dtypes(exclude="number")
    cohort = Cohort.from_frame(
        frame.astype(dict.fromkeys(labels, "category")),
        subject="subject",
        age="age",
        markers=[replace(marker, labels=None) for marker in like.markers],
        covariates=like.covariates,
        trusted="age",
    )
    cohort = cohort if like.treatment is None else cohort.with_treatment(treated)
    if like.entry is not None:
        cohort = replace(cohort, _entry=pd.Series(entry, cohort.subject_ids))
    return replace(cohort, markers=like.markers, has_ages=like.has_ages, trusted=like.trusted)
