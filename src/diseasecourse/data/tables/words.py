"""Cells that are words: spellings of "missing", identifiers and categories."""

import re

import numpy as np
import pandas as pd

from diseasecourse.data.tables.column import Column

ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
MISSING = ERRORS | {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", r"\n", ".", "?"}
MISSING |= {"missing"}
# These can be categories: "none" of a treatment, or "-" for a negative test.
UNANSWERED = {"nd", "n.d.", "not done", "unknown", "unk", "not available", "not applicable", "nk"}
NOT_A_NUMBER = UNANSWERED | {"none", "-", "--", "---", "–", "—", "..", "-nan"}
# What a label or a code can say in place of an answer.
NO_ANSWER = UNANSWERED | {"refused", "declined", "don't know", "don’t know", "do not know"}
NO_ANSWER |= {"no answer", "not answered", "not asked", "not assessed", "not recorded"}
NOTE = r"(?:#|\*|```|\S+: |\S+ \S+ \S).*"  # a remark, and not an identifier


def identifiers(column: Column) -> np.ndarray:
    """Return [text] identifiers as they were written, with None for none."""
    column.refuse(
        column.matches(r"\d[.,]\d+e\+\d+"),
        "a spreadsheet has rounded this identifier, so subjects may have merged; export the "
        "column as text",
    )
    texts = np.array(column.texts.to_pylist(), dtype=object)
    pointed = column.matches(r"\d+\.0")
    if not (column.matches(r"\d+\.\d+") & ~pointed).any():  # whole numbers, saved as 12.0
        texts[pointed] = [text[:-2] for text in texts[pointed]]
    texts[column.among({"", *ERRORS})] = None
    return texts


def categories(column: Column, blank: np.ndarray) -> tuple[np.ndarray, int]:
    """Return [text] labels in their commonest letter case, and how many cells were respelt.

    Genotypes such as AA, Aa and aa differ only in case, and stay apart.
    """
    texts = column.series()
    keys = texts.map(
        lambda t: t if re.fullmatch(r"(?i)([a-z])/?\1", t) else " ".join(t.casefold().split())
    )
    table = pd.DataFrame({"text": texts, "key": keys, "count": np.bincount(column.codes)})
    table["count"] = table.groupby("text")["count"].transform("sum")
    ranked = table.sort_values(["count", "text"], ascending=[False, True])
    labels = ranked.groupby("key")["text"].transform("first").sort_index().to_numpy(object)
    respelt = column.count((labels != texts.to_numpy()) & ~blank)
    return np.where(blank, np.array(None), labels), respelt
