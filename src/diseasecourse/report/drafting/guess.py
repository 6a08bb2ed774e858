"""Some lines of a study file, and how they are written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import yaml


@dataclass
class Guess:
    """Keys that stand or fall together, and a remark on them.

    Attributes:
        columns: If the table's fault is in one of these, the guess can be left out.
        fault: Why it was.
    """

    settings: Mapping[str, Any]
    remark: str = ""
    columns: Sequence[str] = ()
    fault: str = ""

    def doubting(self, doubt: str) -> Self:
        """Return the guess with a doubt, if there is one, before its remark."""
        return replace(self, remark="; ".join(filter(None, [doubt, self.remark])))

    def lines(self, indent: str = "") -> list[str]:
        """Return the lines of YAML."""
        lines = [f"{written(key)}: {written(value)}" for key, value in self.settings.items()]
        if self.fault:
            lines = [comment(f"Left out. {self.fault}"), *(f"# {line}" for line in lines)]
        elif self.remark and lines:
            lines[-1] += f"  {comment(self.remark)}"
        elif self.remark:
            lines = [comment(self.remark)]
        return [indent + line for line in lines]


def comment(text: str) -> str:
    """Return a comment that no character of a user's text can end."""
    return "# " + "".join(c if c.isprintable() else " " for c in text)


def written(value: Any) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{written(k)}: {written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(written, value))}]"
    if not isinstance(value, str):
        return str(value).lower() if isinstance(value, bool) else f"{value:.15g}"
    if re.fullmatch(r"[^\W\d][\w./-]*", value) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**9).strip()
