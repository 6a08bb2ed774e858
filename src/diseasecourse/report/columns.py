"""Guessing a column's role from its name."""

import re
from collections.abc import Iterable

_PERSON = "subject|subj|patient|pat|pt|participant|person|record|study"
_ENTRY = r"base ?line|base|bl|entry|enrol\w*|inclusion|init\w*|start|screening|first visit"
_NOT_A_VISIT = "birth|death|updat|modif|creat|valid"
_ROLES = {  # the likeliest spelling first
    "subject": [rf"({_PERSON}) ?(id|no|number|code)|subject|id|rid|usubjid", "patient|participant"],
    "age": [r"age( in)?( ?(years|yrs|y))?|age ?(at ?)?visit|visit ?age"],
    "baseline_age": [rf"(?=(.* )?age\b)(.* )?({_ENTRY})( .*)?"],
    "any_age": [r"(.* )?age( .*)?"],
    "birth_date": [
        r"dob|yob|born|birth|(.* )?(birth ?(date|day|dt|year|yr)|(date|year) (of )?birth)"
    ],
    "visit_date": [
        r"(visit|exam|assessment)? ?(date|dt)|date of visit",
        rf"(?!.*({_NOT_A_VISIT})).*date.*",
    ],
    "not_a_visit": [rf".*({_NOT_A_VISIT}).*"],
    "elapsed": [r"(.* )?(days?|weeks?|months?|years?)( .*)?", "time|t"],
    "under_a_year": [r"(.* )?(days?|weeks?|months?|mos?)( .*)?"],
    "counter": [r"(visit|wave|session|row|index|rownames)( ?(id|no|num|number|code))?"],
    "demographic": [r"sex|gender|male|female|(years (of )?)?educ.*|apoe.*"],
}


def columns_for(role: str, columns: Iterable[str]) -> list[str]:
    """Return the columns whose names best suggest a role, such as ``"subject"`` or ``"age"``."""
    spellings = {name: _spellings(name) for name in columns}
    for pattern in _ROLES[role]:
        matches = re.compile(pattern).fullmatch
        if found := [name for name, texts in spellings.items() if any(map(matches, texts))]:
            return found
    return []


def _spellings(name: str) -> list[str]:
    """Return a name as lower-case words, with and without the break in BaselineAge or ApoE."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return [" ".join(re.findall(r"[^\W_]+", text.casefold())) for text in (name, parted)]
