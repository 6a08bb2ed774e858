"""The study file: which table to read, and what its columns mean."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, ValidationError

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.cohort.marker import Kind, Scale
from diseasecourse.cohort.validation import check_names
from diseasecourse.data.tables import read_cohort
from diseasecourse.data.tables.ages import AgeColumns
from diseasecourse.errors import DataError, about, suggest
from diseasecourse.paths import expanded
from diseasecourse.text_yaml import read_yaml


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _open_ended(value: Any) -> Any:
    unbounded = isinstance(value, str) and re.fullmatch(r"(?i)null|none|[-+]?\.?inf", value)
    return None if unbounded else value


def _yes_or_no(value: Any) -> Any:
    answers = {"true": True, "yes": True, "false": False, "no": False}
    return answers.get(value.lower(), value) if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]
Bound = Annotated[float | None, BeforeValidator(_open_ended)]
ModelKey = Literal["sigmoid", "meff", "extended"]


class MarkerEntry(BaseModel):
    """The arguments of :class:`~diseasecourse.Marker`, apart from its name."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    worsens: Literal["up", "down"]
    kind: Kind = "continuous"
    scale: Scale = "auto"
    bounds: list[Bound] | None = None
    levels: list[float | str] | None = None
    modality: str | None = None
    unit: str | None = None


class StudyFile(BaseModel):
    """The arguments of :func:`~diseasecourse.read_cohort`, and three settings of the report."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    data: str
    subject: str
    markers: dict[str, MarkerEntry] = Field(min_length=1)
    age: str | None = None
    baseline_age: str | None = None
    elapsed: str | None = None
    elapsed_unit: Literal["days", "weeks", "months", "years"] | None = None
    birth_date: str | None = None
    visit_date: str | list[str] | dict[str, Names] | None = None
    numbered: str | None = None
    result_name: str | None = None
    result_value: str | None = None
    covariates: Names = []
    baseline_covariates: Names = []
    categorical: Names = []
    entry: str | None = None
    end: str | None = None
    end_elapsed: str | None = None
    end_date: str | None = None
    event: str | None = None
    causes: dict[str, str] | None = None
    terminal: Annotated[StrictBool | Names, BeforeValidator(_yes_or_no)] = True
    treatment: str | None = None
    treated: str | None = None
    subject_annotations: Names = []
    visit_annotations: Names = []
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: Names = []
    trusted: Names = []
    encoding: str = "utf-8-sig"
    source: str = "your data"
    synthetic: bool = False

    models: Annotated[list[ModelKey], BeforeValidator(_as_list)] | None = None
    folds: int = Field(3, ge=2, le=10)
    seed: int = Field(0, ge=0, le=10**9)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Return the study in a YAML file, with ``data`` resolved against that file's folder.

        Raises:
            DataError: If the file is not YAML, or a key or value is wrong. It names the file.
        """
        path = Path(path)
        with about(path):
            try:
                study = cls.model_validate(_parsed(path))
            except ValidationError as error:
                # A misspelt key also leaves one missing, and the misspelling says more.
                first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
                raise DataError(_explained(first)) from None
            check_names(
                study.declared_markers(), sorted({*study.covariates, *study.baseline_covariates})
            )
            AgeColumns(**study.model_dump(include={field.name for field in fields(AgeColumns)}))
        return study.model_copy(update={"data": str(path.parent / expanded(study.data))})

    def declared_markers(self) -> list[Marker]:
        """Return the markers, in the file's order."""
        return [Marker(name, **entry.model_dump()) for name, entry in self.markers.items()]

    def reading(self) -> dict[str, Any]:
        """Return the arguments of ``read_cohort`` other than the path and the markers."""
        return self.model_dump(exclude={"data", "markers", "models", "folds", "seed"})

    def read(self) -> Cohort:
        """Return the study's cohort."""
        return read_cohort(self.data, markers=self.declared_markers(), **self.reading())


def _parsed(path: Path) -> dict[str, Any]:
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise DataError(
            "It is not a study file, which has lines like 'subject: ID'; `diseasecourse init` "
            "drafts one from a table."
        )
    return {key: value for key, value in content.items() if value is not None}


def _explained(fault: Any) -> str:
    """Return one of pydantic's findings in the study file's own terms."""
    place, kind = fault["loc"], fault["type"]
    of_marker = place[0] == "markers" and len(place) > 1
    where = f"Marker {place[1]!r}: " if of_marker else ""
    if of_marker and len(place) == 2:
        return f"{where}write its settings in braces, as in {{worsens: down}}."
    key = place[2] if of_marker else place[0]
    if kind == "extra_forbidden":
        if ":" in key:
            return f"{where}Put a space after the colon in {key!r}."
        if of_marker and fault["input"] is None and re.search(r"[\d)]$", key):
            return f"{where}Put a list in square brackets, as in bounds: [0, 30]."
        if not of_marker and isinstance(fault["input"], dict) and "worsens" in fault["input"]:
            return f"Indent {key!r} with spaces, below a line that says 'markers:'."
        known = (MarkerEntry if of_marker else StudyFile).model_fields
        return f"{where}There is no key {key!r}. {suggest(key, known)}"
    if kind == "missing":
        return f"{where}The key {key!r} is required; add it."
    if key == "markers":
        return "markers needs a line for each marker, as in 'MMSE: {worsens: down}'."
    if key == "causes":
        return "causes names each code that is an event, in braces, as in {2: death}."
    if kind == "list_type":
        return f"{where}{key} should be a list in square brackets, with commas between its items."
    given = f", not {fault['input']!r}" if isinstance(fault["input"], str) else ""
    expected = fault["msg"].removeprefix("Input ").split(", unable")[0]
    return f"{where}{key} {expected.replace('a valid string', 'plain text')}{given}."
