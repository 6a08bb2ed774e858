"""What a build is asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import diseasecourse as dc
from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError, suggest

PROFILES = ("quick", "paper")
WORK_VARIABLE = "DISEASECOURSE_WORK"


@dataclass(frozen=True)
class Settings:
    """The options of ``diseasecourse book``.

    Attributes:
        profile: By default, ``"paper"`` for chapters that read a download, and else ``"quick"``.
        downloads: The user's file or folder for ``"adni"`` or ``"ppmi"``.
        restrict: For each of those studies, arguments for its reader.
    """

    out: Path = Path("_build")
    profile: str | None = None
    seed: int = 0
    only: tuple[str, ...] = ()
    execute: bool = True
    jobs: int = 2
    downloads: Mapping[str, Path] = field(default_factory=dict)
    restrict: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.profile is not None:
            check_profile(self.profile)
        if self.downloads and not self.execute:
            raise DataError("--no-execute shows the committed run, so it reads no download.")
        for study, limits in self.restrict.items():
            if limits and study not in self.downloads:
                raise DataError(f"Restricting {study.upper()} needs a download: add --{study}.")
        for study, path in self.downloads.items():
            if not path.exists():
                raise DataError(f"--{study}: there is no file or folder {str(path)!r}.")

    @property
    def private(self) -> bool:
        """Whether the build reads data that are under an agreement."""
        return bool(self.downloads)

    def profile_for(self, study: str | None) -> str:
        """Return the profile of a chapter about that study, or about none."""
        return self.profile or ("paper" if study in self.downloads else "quick")

    def parameters(self, study: str | None) -> dict[str, Any]:
        """Return what papermill passes to a chapter about that study, or about none."""
        parameters: dict[str, Any] = {"profile": self.profile_for(study), "seed": self.seed}
        if study and study in self.downloads:
            parameters["download"] = str(self.downloads[study].resolve())
            parameters["restrict"] = dict(self.restrict.get(study, {}))
        return parameters


def check_profile(profile: str) -> None:
    """Refuse a name that is not one of ``PROFILES``."""
    if profile not in PROFILES:
        raise DataError(f"There is no profile {profile!r}. {suggest(profile, PROFILES)}")


def read_study(study: str, download: str | Path, restrict: Mapping[str, Any]) -> Cohort:
    """Return a download of ``"adni"`` or ``"ppmi"``, read by that study's reader."""
    cohort: Cohort = getattr(dc, f"read_{study}")(download, **restrict)
    return cohort
