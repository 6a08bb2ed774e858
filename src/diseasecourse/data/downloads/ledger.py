"""The running tally behind a read's account."""

from collections import Counter

import pandas as pd

from diseasecourse.cohort.account import Account, Action


class Ledger:
    """Counts by table. Exclusions count rows, so rows read less rows excluded are rows kept."""

    def __init__(self) -> None:
        self._tables: dict[str, Counter[tuple[Action, str]]] = {}

    def note(self, table: str, action: Action, what: str, count: int = 1) -> None:
        """Add to one line of the account."""
        self._tables.setdefault(table, Counter())[action, what] += int(count)

    def note_rows(self, rows: pd.DataFrame, marked: pd.Series, action: Action, what: str) -> None:
        """Count the marked rows, each under the table that its ``table`` column names."""
        for table, count in rows["table"][marked].value_counts().items():
            self.note(str(table), action, what, count)

    def drop(
        self, rows: pd.DataFrame, unwanted: pd.Series, why: str, table: str | None = None
    ) -> pd.DataFrame:
        """Return the other rows. Without ``table``, a ``table`` column says whose each is."""
        if table:
            self.note(table, "excluded", why, unwanted.sum())
        else:
            self.note_rows(rows, unwanted, "excluded", why)
        return rows[~unwanted]

    def losses(self) -> str:
        """Return the largest losses, for the message that says why nothing is left."""
        lost = self.account().to_frame()
        lost = lost[lost["action"].isin(["excluded", "unrecognised"])].nlargest(5, "count")
        lines = [f"{table}, {what} ({count:,})" for table, _, what, count in lost.to_numpy()]
        return "; ".join(lines) or "nothing, as the tables have no rows"

    def account(self) -> Account:
        """Return the account, table by table. ``Cohort.from_frame`` closes the visits' own."""
        account = Account()
        last = {"subjects": 1, "visits": 2}
        for table in sorted(self._tables, key=lambda name: last.get(name, 0)):
            lines = self._tables[table]
            for (action, what), count in lines.items():
                account = account.add(table, action, what, count)
            read = lines["read", "rows"]
            if ("read", "rows") in lines and table != "visits":
                lost = sum(n for (action, _), n in lines.items() if action == "excluded")
                account = account.add(table, "kept", "rows", read - lost)
        return account
