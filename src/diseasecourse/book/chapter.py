"""What a chapter uses of the book: its profile, its data, and ways to put results in prose."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import joblib
import pandas as pd
from filelock import FileLock
from IPython.display import display
from myst_nb import glue

import diseasecourse as dc
from diseasecourse.book import ledger, notebooks
from diseasecourse.book.claims import ABRIDGED, Range, catalogue, look_up
from diseasecourse.book.contents import STUDIES, Book
from diseasecourse.book.display import hide_library_logs, literal, source, table, written
from diseasecourse.book.settings import WORK_VARIABLE, check_profile, read_study
from diseasecourse.cohort import Cohort
from diseasecourse.errors import ConvergenceWarning, DataError, suggest
from diseasecourse.markup import listing

__all__ = ["Run", "listing", "source", "start", "table", "written"]

T = TypeVar("T")

_DESCRIPTIONS = {
    "pbc": "the Mayo Clinic PBC cohort (real)",
    "paquid": "the PAQUID teaching sample (real)",
    "adni": "a synthetic stand-in for ADNI",
    "ppmi": "a synthetic stand-in for PPMI",
    "simulated": "simulated cohorts (synthetic)",
    "benchmarks": "committed benchmark results",
    "chapters": "results recorded by the other chapters",
}


def start(
    profile: str,
    seed: int,
    data: str | Sequence[str],
    download: str | Path | None = None,
    restrict: Mapping[str, Any] | None = None,
) -> "Run":
    """Return this run of a chapter, having set the plot theme and stated the data and profile.

    Args:
        profile: ``"quick"`` or ``"paper"``.
        seed: For every random draw in the chapter.
        data: One or more of ``"pbc"``, ``"paquid"``, ``"adni"``, ``"ppmi"``, ``"simulated"``,
            ``"benchmarks"`` and ``"chapters"``.
        download: The user's copy of ADNI or PPMI. Without one, the stand-in is used.
        restrict: Arguments for that study's reader: ``phases``, ``cohorts``, ``cutoff``.
    """
    keys = (data,) if isinstance(data, str) else tuple(data)
    check_profile(profile)
    for key in keys:
        if key not in _DESCRIPTIONS:
            raise DataError(f"There is no data source {key!r}. {suggest(key, _DESCRIPTIONS)}")
    if download and sum(study in keys for study in STUDIES) != 1:
        raise DataError("A download belongs to one study: name either 'adni' or 'ppmi' as data.")
    if restrict and not download:
        raise DataError("restrict applies to a download, so set download too.")
    run = Run(profile, seed, keys, download, restrict or {})
    _quieten()
    dc.plots.use_theme()
    _record({"data": run.statement}, f"Data: {run.statement}. Profile: {profile}, seed {seed}.")
    for key in keys:
        if key in ("pbc", "paquid"):
            _record_cohort(key.upper(), getattr(dc.datasets, key)())
    return run


@dataclass(frozen=True)
class Run:
    """One run of one chapter, made by :func:`start`."""

    profile: str
    seed: int
    data: tuple[str, ...]
    download: str | Path | None = field(repr=False)
    restrict: Mapping[str, Any]
    _claimed: dict[str, dict[str, str]] = field(default_factory=dict, init=False, repr=False)

    @property
    def private(self) -> bool:
        """Whether the chapter is reading the user's download, and not the stand-in."""
        return bool(self.download)

    @property
    def statement(self) -> str:
        """The data, in words."""
        limits = "; ".join(
            f"{name} {listing(value) if isinstance(value, list | tuple) else value}"
            for name, value in self.restrict.items()
        )
        own = "your {} download" + (" ({})" if limits else "")
        return listing(
            own.format(key.upper(), limits)
            if self.private and key in STUDIES
            else _DESCRIPTIONS[key]
            for key in self.data
        )

    def pick(self, *, quick: T, paper: T) -> T:
        """Return the value for this profile, such as a number of folds."""
        return quick if self.profile == "quick" else paper

    def adni(self) -> Cohort:
        """Return the user's ADNI download, or else the stand-in, with subjects relabelled."""
        return self._study("adni")

    def ppmi(self) -> Cohort:
        """Return the user's PPMI download, or else the stand-in, with subjects relabelled."""
        return self._study("ppmi")

    def glue(self, spec: str | None = None, /, **values: object) -> None:
        """Round numbers, or take computed sentences, for ``{glue:text}`` roles in the prose."""
        texts = {name: written(value, spec) for name, value in values.items()}
        for name, text in texts.items():
            glue(name, text, display=False)
        _record({}, "\n".join(f"{name}: {text}" for name, text in texts.items()))

    def cached(self, name: str, compute: Callable[[], T]) -> T:
        """Return ``compute()``, which one build runs only once for all chapters that use the name.

        Outside a build nothing is stored, so a chapter always runs alone.
        """
        if (work := _work()) is None:
            return compute()
        path = work / "cache" / f"{name}-{joblib.hash((self.profile, self.seed, self.download))}"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                joblib.dump(compute(), f"{path}.part")
                Path(f"{path}.part").replace(path)
        result: T = joblib.load(path)
        return result

    def results(self, name: str) -> Any:
        """Return the committed ``benchmarks/results/<name>.json``."""
        text = (Book.find().root / "benchmarks/results" / f"{name}.json").read_text("utf-8")
        _record({"inputs": {f"{name}.json": hashlib.sha256(text.encode()).hexdigest()}})
        return json.loads(text)

    def claim(
        self,
        name: str,
        *,
        found: float | None,
        error: float | None = None,
        chance: Range | None = None,
        note: str = "",
    ) -> None:
        """Record our figure for a claim in ``claims.yml``, with its verdict.

        Args:
            name: The claim's id.
            found: Our figure, or None or NaN if the data cannot give it.
            error: Its standard error, if null data would give the claim's neutral value.
            chance: Otherwise, the range in which null data put the figure 95% of the time.
            note: A few words to go beside the figure, such as what the data lack.
        """
        claim = look_up(name)
        if claim.data not in self.data:
            raise DataError(f"Claim {name!r} is about {claim.data!r} data, which this run lacks.")
        chance = chance if error is None else claim.around_neutral(error)
        verdict = claim.verdict(found, chance, standin=claim.data in STUDIES and not self.private)
        if self.private and self.profile == "quick":
            verdict = ABRIDGED
        notes = [note] if note else []
        if chance is not None and pd.notna([found, *chance]).all():
            notes.insert(
                0, "by chance, {} to {}".format(*(written(e, claim.format) for e in chance))
            )
        ours = written(found, claim.format) + (f" ({'; '.join(notes)})" if notes else "")
        self._claimed[name] = {"claim": name, "found": ours, "verdict": verdict}
        _record({"claims": [self._claimed[name]]})

    def claims_table(self, name: str) -> None:
        """Show the claims that this chapter has recorded, as the table labelled ``name``."""
        rows = [self._claimed[claim] for claim in catalogue() if claim in self._claimed]
        caption = (
            "The paper's claims beside this run. The {ref}`claims ledger <claims-ledger>` "
            "explains the verdicts, and what is meant by chance."
        )
        ledger.verdicts(pd.DataFrame(rows), caption, name)

    def claims(self) -> pd.DataFrame:
        """Return a row a recorded claim: chapter, data, profile, claim, found and verdict.

        A chapter that this build did not run contributes the claims of its committed run.
        """
        rows, work = [], _work()
        for page in Book.find().chapters():
            paths = [work / "runs" / page.committed.name] if work else []
            path = next((path for path in [*paths, page.committed] if path.exists()), None)
            if path and not page.runs_last:
                record = notebooks.record_of(notebooks.read(path))
                origin = {"chapter": page.name, **{k: record[k] for k in ("data", "profile")}}
                rows += [origin | claim for claim in record["claims"]]
        return pd.DataFrame(
            rows, columns=["chapter", "data", "profile", "claim", "found", "verdict"]
        )

    def _study(self, study: str) -> Cohort:
        if study not in self.data:
            raise DataError(f"Name {study!r} as data in chapter.start, so that the page says so.")
        if self.download:
            cohort = replace(read_study(study, self.download, self.restrict), source=study.upper())
        else:
            cohort = self.cached(f"{study}-standin", getattr(dc.datasets, f"{study}_standin"))
        _record_cohort(study.upper() + ("" if self.private else " stand-in"), cohort)
        return cohort.relabelled()


def _work() -> Path | None:
    """Return the working folder of the build that runs this chapter, if one does."""
    return Path(os.environ[WORK_VARIABLE]) if WORK_VARIABLE in os.environ else None


def _record(facts: dict[str, Any], interactive: str = "") -> None:
    """Hand facts to the build. A reader in JupyterLab sees the text instead."""
    if _work():
        display({notebooks.FACTS: facts}, raw=True)
    elif interactive:
        print(interactive)


def _record_cohort(name: str, cohort: Cohort) -> None:
    text = cohort.to_frame().to_csv(index=False, lineterminator="\n", float_format="%.10g")
    _record({"inputs": {name: hashlib.sha256(text.encode()).hexdigest()}})


def _quieten() -> None:
    """Keep libraries' logs off the page, and put a fit that did not converge on it."""
    hide_library_logs()
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **how: Any) -> None:
        if issubclass(category, ConvergenceWarning):
            display({"text/markdown": f"> **Not converged.** {literal(message)}"}, raw=True)
        else:
            usual(message, category, *where, **how)

    warnings.showwarning = show
