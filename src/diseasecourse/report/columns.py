"""Guessing a column's role from its name."""

import re
from collections.abc import Iterable

from diseasecourse.cohort.coding import UNTREATED

_PERSON = "subject|subj|patient|pat|pt|participant|person|record|study"
_ENTRY = r"base ?line|base|bl|entry|enrol\w*|inclusion|init\w*|start|screening|first visit"
_NOT_A_VISIT = "birth|death|updat|modif|creat|valid"
_ROLES = {  # the likeliest spelling first
    "subject": [
        "usubjid",
        rf"({_PERSON}) ?(id|no|number|code)|subject|id|rid",
        "patient|participant|num",
    ],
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
    "elapsed": [r"(.* )?(days?|weeks?|months?|years?)( .*)?", "time|t|ady|.. ?dy"],
    "days": [r".*day.*|ady|.. ?dy"],
    "weeks": [r".*(week|wks).*"],
    "months": [r".*month.*|(.* )?mos?"],
    "years": [r".*(year|yrs).*"],
    "under_a_year": [r"(.* )?(days?|weeks?|months?|mos?)( .*)?"],
    "bookkeeping": [
        r"(a?visit|wave|session|row|index|obs|seq|form|page|sample|scan|batch|plate|rater|site)"
        r"( ?(id|n|no|num|number|code))?|row ?names?|x( ?1)?|unnamed.*|.* id|t?(start|stop)"
        r"|time ?point|visit (nr|order)|viscode ?2?|cycle|round|examiner|repeat inst.*|event name"
        r"|redcap .*|.* (complete|timestamp|checkbox)|studyid|domain|..seq|base|p?chg"
    ],
    "form": ["(redcap )?repeat instrument"],
    "result_name": [
        "paramcd|..testcd",
        r"(test|param|parameter|marker|biomarker|analyte|measure|variable)( ?(name|code))?",
    ],
    "result_value": ["aval", "..stresc", "avalc|..stresn", "..orres|(test ?)?(value|result)"],
    "event": [r"(vital ?)?status|event|death|died|dead|deceased|failure|outcome"],
    "diagnosis": [r"dem|dement\w*|diagnosed|convert(ed|er)|conversion|relapsed?|progressed"],
    "alive": [r"alive.*|living|censor.*|no( event)?|none|lost.*|withdr.*|ongoing|completed?"],
    "end": [
        r"(.* )?(end|exit|death|last|event|censor\w*|follow ?up|fu|surv\w*)( .*)?"
        r"|fu ?(time|yrs|years|days|months)|time"
    ],
    "treatment": [r"(on )?(treat(ed|ment)?|drug)( ?(arm|group))?|trt(01)?[pa]?|arm"],
    "untreated": [UNTREATED],
    "count": [r"(n|num|number|no of) .*|.* (count|n)|(.* )?(falls|relapses|seizures|lesions)"],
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


def unit_of(name: str) -> str:
    """Return the unit of time in a column's name, or nothing."""
    units = ("days", "weeks", "months", "years")
    return next((unit for unit in units if columns_for(unit, [name])), "")


def _spellings(name: str) -> list[str]:
    """Return a name as lower-case words, with and without the break in BaselineAge or ApoE."""
    name = re.sub(r"^\.\.\.\d+$", "unnamed", name)  # as R's readr calls such a column
    name = re.sub(r"___\w+$", " checkbox", name)  # REDCap's, which is 0 even if never asked
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return [" ".join(re.findall(r"[^\W_]+", text.casefold())) for text in (name, parted)]
