"""A column of a file as text, before anything is made of it."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diseasecourse.errors import DataError

# Look-alikes that word processors and keyboards substitute, and characters that cannot be seen.
_PLAIN = str.maketrans("−\u00a0\u202f\u2009", "-   ", "\u200b\u200e\u200f\ufeff")
_PLAIN |= {0xFEE0 + code: code for code in range(33, 127)}  # full-width letters and digits


def tidy(text: str) -> str:
    """Return the text as it looks: accents composed, look-alikes replaced, outer spaces gone."""
    return unicodedata.normalize("NFC", text).translate(_PLAIN).strip()


def loose(name: str) -> str:
    """Return a name without letter case, or what parts its words. R turns spaces into dots."""
    return re.sub(r"[\s_]|(?<!\d)[.-]|[.-](?!\d)", "", tidy(name).casefold())


def is_blank(cells: Sequence[Any]) -> bool:
    """Return whether no cell holds anything."""
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def as_text(cell: Any) -> str:
    """Return a workbook's cell as text that loses nothing."""
    if isinstance(cell, float) and cell.is_integer():  # from 1e15, digits may have been lost
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.16e}"
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


@dataclass(frozen=True)
class Column:
    """A column's distinct texts, and which one each row holds. Work is done once a text."""

    name: str
    texts: pa.Array  # [text]
    typed: np.ndarray  # [text] whether the file stored it as a number or a date, and not as text
    codes: np.ndarray  # [row] position in texts
    rows: np.ndarray  # [row] the row's number in the file
    labels: Mapping[str, str] = field(default_factory=dict)  # what codes stand for
    ordered: bool = False  # whether the order of the labels may mean something

    @classmethod
    def of(cls, name: str, cells: pa.Array, typed: np.ndarray | bool, rows: np.ndarray) -> Self:
        """Return the column with those [row] cells."""
        encoded = cells.fill_null("").dictionary_encode()
        texts, codes = encoded.dictionary, encoded.indices.to_numpy()
        unusual = pc.invert(pc.string_is_ascii(texts))
        tidied = pa.array([tidy(text) for text in texts.filter(unusual).to_pylist()], texts.type)
        texts = pc.utf8_trim(pc.replace_with_mask(texts, unusual, tidied), " \t\r\n\0")
        stored = np.zeros(len(texts), bool)
        stored[codes[np.broadcast_to(typed, codes.shape)]] = True
        return cls(name, texts, stored, codes, rows)

    @classmethod
    def stored(cls, name: str, cells: Any, labels: Any = (), declared: Any = False) -> Self:
        """Return the column of an Arrow array, with its codes' labels and [row] missing marks."""
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if pa.types.is_nested(kind) or pa.types.is_duration(kind):
            raise DataError(f"Column {name!r} holds {kind}; convert it to plain numbers or text.")
        text = cells.cast(pa.large_string())
        if pa.types.is_floating(kind):  # or a long identifier would be written with an exponent
            cells = cells.cast(pa.float64())
            whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 1e15))
            digits = pc.if_else(whole, cells, 0).cast(pa.int64()).cast(pa.large_string())
            text = pc.if_else(whole, digits, text)
        text = pa.chunked_array(pc.if_else(declared, pa.scalar("#N/A", text.type), text))
        typed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
        column = cls.of(name, text.combine_chunks(), typed, np.arange(len(text)) + 1)
        labels = {as_text(code): tidy(label) for code, label in dict(labels).items()}
        return replace(column, labels=labels, ordered=bool(labels))

    def series(self) -> pd.Series:
        """Return the [text] texts as Python's strings."""
        return pd.Series(self.texts.to_pylist(), dtype=object)

    def said(self) -> Self:
        """Return the column with each code that has a label as that label."""
        texts = [self.labels.get(text, text) for text in self.texts.to_pylist()]
        return replace(self, texts=pa.array(texts, self.texts.type))

    def keep(self, wanted: np.ndarray) -> Self:
        """Return the column with only the marked rows, and only their texts."""
        codes, used = pd.factorize(self.codes[wanted])
        texts, typed = self.texts.take(used), self.typed[used]
        return replace(self, texts=texts, typed=typed, codes=codes, rows=self.rows[wanted])

    def matches(self, pattern: str) -> np.ndarray:
        """Return [text] whether the whole text matches the pattern, in any letter case."""
        return whole_match(self.texts, pattern)

    def among(self, spellings: Collection[str]) -> np.ndarray:
        """Return [text] whether the text is one of these lower-case spellings, in any case."""
        found = pc.is_in(pc.utf8_lower(self.texts), pa.array(list(spellings), self.texts.type))
        return np.asarray(found, dtype=bool)

    def count(self, marked: np.ndarray) -> int:
        """Return the number of rows that hold a marked text."""
        return int(marked[self.codes].sum())

    def cell(self, row: int) -> str:
        """Return the text at that position among the rows."""
        return str(self.texts[int(self.codes[row])].as_py())

    def refuse(self, marked: np.ndarray, complaint: str) -> None:
        """Raise a DataError about the first row that holds a marked text, if there is one."""
        if not marked.any():
            return
        first, others = int(marked[self.codes].argmax()), self.count(marked) - 1
        more = f" (and {others:,} more like it)" if others else ""
        raise DataError(
            f"Column {self.name!r} has {self.cell(first)[:60]!r} in row {self.rows[first]}{more}: "
            f"{complaint}."
        )


def whole_match(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return whether each whole text matches the pattern, in any letter case."""
    return np.array(pc.match_substring_regex(texts, f"(?is)^(?:{pattern})$"), dtype=bool)
