"""The record of what a read kept, dropped and changed."""

from dataclasses import astuple, dataclass
from typing import Literal, Self

import pandas as pd

from diseasecourse.markup import without_maths

Action = Literal["read", "kept", "excluded", "substituted", "unrecognised", "notice"]


@dataclass(frozen=True)
class Entry:
    """One line of an account. It never holds an identifier or a path, so it can be published."""

    table: str
    action: Action
    what: str
    count: int


@dataclass(frozen=True)
class Account:
    """Rows in, rows kept, and each exclusion, substitution and unrecognised code, in order."""

    entries: tuple[Entry, ...] = ()

    def add(self, table: str, action: Action, what: str, count: int) -> Self:
        """Return the account with one more line. Changes that touched nothing are left out."""
        if count == 0 and action not in ("read", "kept", "notice"):
            return self
        return type(self)((*self.entries, Entry(table, action, what, int(count))))

    def to_frame(self) -> pd.DataFrame:
        """Return a row an entry, with columns table, action, what and count."""
        rows = [astuple(entry) for entry in self.entries]
        return pd.DataFrame(rows, columns=["table", "action", "what", "count"])

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)

    def _repr_html_(self) -> str:
        return without_maths(self.to_frame().to_html(index=False))
