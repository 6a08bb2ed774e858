"""An invented Alzheimer's cohort, at roughly ADNI's published means and rates.

Each person's severity climbs in random jumps (a gamma process) that grow as it rises. Scores are
straight lines in severity, cut off at their scales' ends and rounded. Age plays almost no part,
and nothing follows a sigmoid. Diagnosis follows severity, and so does the risk of leaving.
"""

import numpy as np
import pandas as pd

from diseasecourse.data.standins.writing import apportion

SIZES = {"CN": 520, "MCI": 870, "Dementia": 340}
MONTHS = np.array([0, 6, 12, 18, 24, 36, 48])

_GROUPS = pd.DataFrame(
    {
        "age": [75.8, 74.7, 75.3],
        "age_sd": [5.0, 7.4, 7.5],
        "education": [16.0, 15.7, 14.7],
        "female": [0.48, 0.35, 0.47],
        "carriers": [0.27, 0.53, 0.66],
        "severity": [0.0, 1.0, 2.6],
        "severity_sd": [0.08, 0.36, 0.6],
        "pace": [0.05, 0.32, 0.82],  # severity a year
        "pace_shape": [0.25, 0.9, 3.0],  # small where most people hardly change
        "hippocampus": [7300, 6400, 5600],
        "ventricles": [35000, 45000, 50000],
        "last_month": [48, 48, 24],
    },
    index=list(SIZES),
)
_MCI_FROM, _DEMENTIA_FROM = 0.55, 1.75


def simulate_adni(n_subjects: int, seed: int) -> pd.DataFrame:
    """Return a row a visit, with the person's facts on each. Volumes are in mm³."""
    rng = np.random.default_rng(seed)
    people = _people(n_subjects, rng)
    severity = _severity(people, rng)  # [subject, visit]
    stays = rng.random(severity.shape) > np.clip(0.04 + 0.03 * severity, 0, 0.5)
    stays[:, 0] = True
    attends = np.cumprod(stays, axis=1).astype(bool) & (people[["last_month"]].to_numpy() >= MONTHS)
    attends[:, 1:] &= rng.random(severity[:, 1:].shape) > 0.05
    who, when = np.nonzero(attends)

    visits = people.iloc[who].reset_index(drop=True)
    visits["month"], visits["now"] = MONTHS[when], severity[who, when]
    slip = np.where(when > 0, rng.normal(4, 12, len(who)), 0).clip(-40, 40)
    visits["date"] = visits["entry"] + pd.to_timedelta((visits["month"] * 30.44 + slip) // 1, "D")
    visits["years"] = (visits["date"] - visits["entry"]).dt.days / 365.25
    visits["phase"] = _phase(visits["date"])
    visits["diagnosis"] = _diagnosis(visits, rng)
    return visits.assign(**_scores(visits, rng), **_scans(visits, rng))


def _people(n: int, rng: np.random.Generator) -> pd.DataFrame:
    group = apportion(SIZES, n, rng)
    typical = _GROUPS.loc[group].reset_index(drop=True)
    first_phase = rng.random(n) < 0.47
    day = np.where(first_phase, rng.integers(0, 730, n), rng.integers(1750, 2950, n))
    entry = pd.Series(pd.Timestamp("2005-09-01") + pd.to_timedelta(day, "D"))
    age = rng.normal(typical["age"], typical["age_sd"]).clip(55.2, 91)
    birth = (entry - pd.to_timedelta(age * 365.25, "D")).dt.to_period("M").dt.start_time
    apoe4 = rng.binomial(2, 1 - np.sqrt(1 - typical["carriers"]))
    male = rng.random(n) > typical["female"]
    ahead = rng.normal(size=n).clip(-2, 2.5)  # how far along, within the diagnosis
    size = (1_530_000 + 190_000 * (male - 0.58) + rng.normal(0, 130_000, n)).clip(1e6, 2.2e6)
    shrunk = 0.4 * ahead + 0.4 * (age - 75) / 7 + 0.8 * rng.normal(size=n)
    frailty = rng.gamma(typical["pace_shape"], 1 / typical["pace_shape"])
    risk = np.exp(0.25 * (apoe4 - 0.6) + 0.3 * shrunk - 0.05)
    swollen = np.exp(0.2 * shrunk + rng.normal(-0.11, 0.42, n))
    return pd.DataFrame(
        {
            "RID": 70_001 + 7 * np.arange(n),
            "group": group,
            "entry": entry,
            "birth": birth + pd.Timedelta(days=14),
            "male": male.astype(int),
            "education": rng.normal(typical["education"] + 0.1, 3).round().clip(6, 20),
            "apoe4": np.where(rng.random(n) < 0.01, np.nan, apoe4),
            "start": typical["severity"] + typical["severity_sd"] * ahead,
            "pace": typical["pace"] * frailty * risk,
            "aptitude": rng.normal(size=n),
            "size": size,
            "first_hippocampus": typical["hippocampus"] * (size / 1.53e6) ** 0.5 * 0.87**shrunk,
            "first_ventricles": typical["ventricles"] * size / 1.53e6 * swollen,
            "last_month": typical["last_month"],
        }
    )


def _severity(people: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    path = [people["start"].to_numpy()]
    for years in np.diff(MONTHS) / 12:
        pace = people["pace"].to_numpy() * (1 + 0.15 * np.minimum(path[-1] - path[0], 3))
        path.append(path[-1] + pace * rng.gamma(4 * years, 1 / 4, len(people)))
    return np.column_stack(path)


def _phase(dates: pd.Series) -> np.ndarray:
    return np.select([dates < "2010-04-01", dates < "2011-04-01"], ["ADNI1", "ADNIGO"], "ADNI2")


def _diagnosis(visits: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """Clinicians judge severity with error, and seldom take a diagnosis back."""
    judged = visits["now"] + rng.normal(0, 0.1, len(visits))
    first = visits["group"].map({name: rank for rank, name in enumerate(SIZES)})
    seen = first.where(visits["month"] == 0, np.digitize(judged, [_MCI_FROM, _DEMENTIA_FROM]))
    worst = seen.groupby(visits["RID"]).cummax()
    return worst.where(rng.random(len(visits)) > 0.15, seen).map(dict(enumerate(SIZES)))


def _scores(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.Series]:
    n, now = len(visits), visits["now"]
    practice = 0.08 * (visits["month"] > 0) * (now < _DEMENTIA_FROM)
    tested = now - practice - 0.015 * (visits["education"] - 16)
    wobble, aptitude = np.minimum(1 + 0.3 * now, 2.2), visits["aptitude"]
    mmse = 29.2 - 2.25 * tested + wobble * (0.45 * aptitude + rng.normal(0, 0.85, n))
    adas = 6.3 + 4.8 * tested + wobble * (-2.2 * aptitude + rng.normal(0, 1.8, n))
    cdr = 1.65 * now + rng.normal(0, 1, n) * np.clip(0.1 + 0.45 * now, 0, 1)
    adas = (3 * adas.clip(0, 70)).round() / 3
    scores = {
        "MMSE": mmse.round().clip(0, 30),
        "ADAS11": adas.round(2),
        "ADAS13": (adas + np.clip(3.3 + 3 * now, 0, 15).round()).round(2),
        "CDRSB": (2 * cdr.clip(0, 18)).round() / 2,
    }
    missed = (rng.random((3, n)) < 0.012) & (visits["month"].to_numpy() > 0)
    test = {"MMSE": 0, "ADAS11": 1, "ADAS13": 1, "CDRSB": 2}
    return {name: score.mask(missed[test[name]]) for name, score in scores.items()}


def _scans(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.Series]:
    n, years = len(visits), visits["years"]
    gone = visits["now"] - visits["start"]
    ill = visits["start"].clip(0, 1) * years
    scans = {
        "hippocampus": visits["first_hippocampus"].clip(3000, 11000)
        * np.exp(-0.009 * years - 0.009 * ill - 0.025 * gone + rng.normal(0, 0.018, n)),
        "ventricles": (visits["first_ventricles"] + 1300 * years + 800 * ill + 2400 * gone)
        * rng.normal(1, 0.025, n),
        "whole_brain": 0.66 * visits["size"] * np.exp(-0.01 * years + rng.normal(0, 0.01, n)),
        "ICV": visits["size"] * rng.normal(1, 0.008, n),
    }
    unscanned = rng.random(n) < np.where(years > 0, 0.2 + 0.03 * visits["now"], 0.04)
    return {name: volume.round().mask(unscanned) for name, volume in scans.items()}
