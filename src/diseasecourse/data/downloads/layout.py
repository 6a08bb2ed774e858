"""A study's file names, columns and codes: those in ``layouts.yml``, and a user's overrides."""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import yaml

from diseasecourse.errors import DataError, about, suggest
from diseasecourse.text_yaml import read_yaml

OVERRIDES_FILE = "diseasecourse.yml"

Files = Mapping[str, str | Path | None]
Columns = Mapping[str, Mapping[str, str]]
Codes = Mapping[str, Mapping[Any, Any]]


def plain(name: object) -> str:
    """Return a name or code without case or punctuation. Numbers keep theirs, but 1.0 is 1.

    Null characters stay, so that a header in UTF-16 is not taken for a known one.
    """
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(name).strip().casefold())
    return re.sub(r"[^\w\0]|_", "", text) if re.search("[a-z]", text) else text


def packaged_text(study: str) -> str:
    """Return one study's section of ``layouts.yml``, with its comments."""
    text = files(__package__).joinpath("layouts.yml").read_text(encoding="utf-8")
    sections = re.split(r"(?m)^(?=\w)", text)
    return next(section for section in sections if section.startswith(f"{study}:")).strip()


@cache
def _packaged(study: str) -> dict[str, Any]:
    return dict(yaml.safe_load(packaged_text(study))[study])


@dataclass
class Layout:
    """One study's section of ``layouts.yml``, with any overrides."""

    study: str
    subject: str
    missing: list[int]
    shared: list[str]
    aliases: dict[str, list[str]]
    tables: dict[str, dict[str, Any]]
    codes: dict[str, dict[Any, list[Any]]]
    rules: dict[str, Any]
    chosen_files: dict[str, str | Path | None] = field(default_factory=dict)
    chosen_columns: dict[tuple[str, str], str] = field(default_factory=dict)
    chosen_codes: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, study: str) -> Self:
        """Return the packaged layout of ``"ADNI"`` or ``"PPMI"``."""
        return cls(study, **copy.deepcopy(_packaged(study)))

    def columns(self, table: str) -> list[str]:
        """Return every column that is read from a table, by today's names."""
        spec = self.tables[table]
        listed = [name for key in ("columns", "items", "flags") for name in spec.get(key, ())]
        summed = [name for parts in spec.get("scores", {}).values() for name in parts]
        return list(dict.fromkeys([self.subject, *self.shared, *listed, *summed]))

    def spellings(self, table: str, column: str) -> list[str]:
        """Return the names under which a column is looked for, in order."""
        if (table, column) in self.chosen_columns:
            return [self.chosen_columns[table, column]]
        return [column, *self.aliases.get(column, ())]

    def meanings(self, codebook: str) -> dict[str, Any]:
        """Return what each plain spelling in a codebook means."""
        known = self.codes[codebook]
        listed = {plain(code): meaning for meaning, codes in known.items() for code in codes}
        own = {plain(meaning): meaning for meaning in known}
        return own | listed | self.chosen_codes.get(codebook, {})

    def choose(self, codebook: str, wanted: Iterable[object] | str, option: str) -> list[str]:
        """Return the meanings of the phases or cohorts that a user asked for."""
        meanings = self.meanings(codebook)
        names = [wanted] if isinstance(wanted, str | int) else list(wanted)
        for name in names:
            if plain(name) not in meanings:
                known = ", ".join(self.codes[codebook])
                raise DataError(f"{self.study} {option} has no {name!r}; choose from {known}.")
        return [meanings[plain(name)] for name in names]

    def override(
        self, files: Files | None = None, columns: Columns | None = None, codes: Codes | None = None
    ) -> None:
        """Adopt a user's file names, column names and codes."""
        for table, path in _items(files, "files"):
            self.chosen_files[_member(table, self.tables, "table")] = path
        for name, renames in _items(columns, "columns"):
            table = _member(name, self.tables, "table")
            for column, spelling in _items(renames, f"columns for {table}"):
                usual = _member(column, self.columns(table), f"{table} column")
                self.chosen_columns[table, usual] = str(spelling)
        for name, additions in _items(codes, "codes"):
            codebook = _member(name, self.codes, "list of codes")
            for code, meaning in _items(additions, f"codes for {codebook}"):
                known = _member(meaning, self.codes[codebook], f"{codebook} meaning")
                self.chosen_codes.setdefault(codebook, {})[plain(code)] = known

    def override_from(self, folder: Path) -> None:
        """Adopt the overrides that a download's own ``diseasecourse.yml`` holds, if it has one."""
        path = folder / OVERRIDES_FILE
        if not path.is_file():
            return
        with about(path):
            given = read_yaml(path)
        keys = ["files", "columns", "codes"]
        self.override(**{_member(k, keys, "override"): v for k, v in _items(given, str(path))})


def _items(given: object, what: str) -> list[tuple[Any, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise DataError(f"Expected {what} to hold name: value pairs, not {given!r}.")
    return list((given or {}).items())


def _member(name: object, choices: Iterable[Any], what: str) -> Any:
    for choice in choices:
        if plain(choice) == plain(name):
            return choice
    raise DataError(f"There is no {what} {name!r} to override. {suggest(name, choices)}")
