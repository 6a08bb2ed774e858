"""The invented Parkinson's cohort in PPMI's current and legacy layouts, quirks included."""

from pathlib import Path

import numpy as np
import pandas as pd

from diseasecourse.data.standins.ppmi_people import ANALYTES, SIZES, simulate_ppmi
from diseasecourse.data.standins.writing import check_request, save

PPMI_LAYOUTS = ("current", "legacy")
_FILES = {  # current, then legacy
    "Status": ("Participant_Status", "Patient_Status"),
    "Demographics": ("Demographics", "Randomization_table"),
    "MDS-UPDRS I": (
        "MDS-UPDRS_Part_I_Patient_Questionnaire",
        "MDS_UPDRS_Part_I__Patient_Questionnaire",
    ),
    "MDS-UPDRS II": ("MDS_UPDRS_Part_II__Patient_Questionnaire",),
    "MDS-UPDRS III": ("MDS-UPDRS_Part_III", "MDS_UPDRS_Part_III"),
    "SCOPA-AUT": ("SCOPA-AUT",),
    "Fluency": ("Modified_Semantic_Fluency", "Semantic_Fluency"),
    "MoCA": ("Montreal_Cognitive_Assessment__MoCA_",),
    "SDMT": ("Symbol_Digit_Modalities_Test", "Symbol_Digit_Modalities"),
    "LNS": ("Letter_-_Number_Sequencing", "Letter_-_Number_Sequencing__PD_"),
    "HVLT": ("Hopkins_Verbal_Learning_Test_-_Revised", "Hopkins_Verbal_Learning_Test"),
    "JLO": ("Benton_Judgement_of_Line_Orientation", "Benton_Judgment_of_Line_Orientation"),
    "CSF": ("Current_Biospecimen_Analysis_Results", "Biospecimen_Analysis_Results"),
    "DaTscan": ("Xing_Core_Lab_-_Quant_SBR", "DATScan_Analysis"),
    "REM sleep": ("REM_Sleep_Behavior_Disorder_Questionnaire", "REM_Sleep_Disorder_Questionnaire"),
    "Medication": ("LEDD_Concomitant_Medication_Log", "Use_of_PD_Medication"),
}
_COHORTS = pd.DataFrame(
    {
        "COHORT": [1, 2, 3, 4, 1, 4, 1, 4],
        "ENROLL_CAT": ["PD", "HC", "SWEDD", "PRODROMA", "GENPD", "GENUN", "REGPD", "REGUN"],
    },
    index=["PD", "HC", "SWEDD", "Prodromal", "GCPD", "GCUN", "GRPD", "GRUN"],
)
_LIMITS = {"ABeta 1-42": (200, 1700), "pTau": (8, np.inf), "tTau": (80, np.inf)}


def write_ppmi(
    folder: str | Path, layout: str = "legacy", n_subjects: int = sum(SIZES.values()), seed: int = 0
) -> Path:
    """Write an invented PPMI download, and return its folder.

    The same size and seed give the same people in each of ``PPMI_LAYOUTS``. Their PATNOs run from
    900001 in steps of 7.
    """
    check_request(layout, PPMI_LAYOUTS, n_subjects)
    legacy = layout == "legacy"
    visits, values = simulate_ppmi(n_subjects, seed)
    keys = visits[["PATNO", "EVENT_ID"]].assign(INFODT=_month(visits["date"]))
    tables = {name: keys.join(table, how="right") for name, table in values.items()}
    scopa = tables["SCOPA-AUT"]
    scopa["SCAU8"] = scopa["SCAU8"].mask((scopa["SCAU8"] == 3) & (scopa["PATNO"] % 3 == 0), 9)
    tables["MDS-UPDRS III"] = _motor(tables["MDS-UPDRS III"], visits["treated"], legacy)
    tables["CSF"] = _laboratory(tables["CSF"])
    tables["DaTscan"] = _scans(tables["DaTscan"], legacy)
    tables["Medication"] = _medication(visits, keys, legacy)
    tables["Status"], tables["Demographics"] = _people(visits[visits["month"] == 0], legacy)
    files = {}
    for name, table in tables.items():
        stem = _FILES[name][-1] if legacy else f"{_FILES[name][0]}_03Mar2025"
        files[stem] = table.assign(REC_ID=np.arange(len(table)))
    return save(folder, files)


def _month(months: pd.Series) -> pd.Series:
    return months.map({m: f"{m % 12 + 1:02}/{m // 12}" for m in months.unique()})


def _people(people: pd.DataFrame, legacy: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    states = np.array(["Enrolled", "Withdrew", "Complete", "enrolled"])
    people = people.assign(ENROLL_STATUS=states[people["person"] % 4])
    turned_away = people[::15].assign(ENROLL_STATUS="Excluded" if legacy else "Screen failed")
    people = pd.concat([people, turned_away.assign(PATNO=turned_away["PATNO"] + 1)])
    people = people.join(_COHORTS, on="group").reset_index(drop=True)
    born = people[["PATNO"]].assign(BIRTHDT=_month(people["birth"]))
    if legacy:
        gender = np.where(people["male"], 2, people["person"] % 2)
        return people[["PATNO", "ENROLL_CAT", "ENROLL_STATUS"]], born.assign(GENDER=gender)
    genetic, odd = people["group"].str.startswith("G"), people["person"] % 2 == 1
    status = people[["PATNO", "COHORT", "ENROLL_STATUS"]].assign(
        ENRLLRRK2=(genetic & odd).astype(int),
        ENRLGBA=np.where(genetic & ~odd, 1, np.nan),
        ENRLSRDC=(people["group"] == "PD").astype(int),
        ENRLRBD=(people["group"] == "Prodromal").astype(int),
    )
    return status, born.assign(SEX=people["male"])


def _motor(table: pd.DataFrame, treated: pd.Series, legacy: bool) -> pd.DataFrame:
    """Treated people are examined off medication and then on it, or at some visits only on it."""
    items, treated = table.columns[3:], treated[table.index]
    eased = table[treated].assign(on=True)
    eased[items] = (eased[items] * 0.7).round()
    off = table[~treated | (table.index % 5 > 0)].assign(on=False)
    both = pd.concat([eased, off])
    on, treated = both.pop("on").to_numpy(bool), treated[both.index].to_numpy()
    rigidity = both["NP3RIGRL"].astype(int).astype(str)
    both["NP3RIGRL"] = rigidity.mask(both.index % 90 == 0, "UR" if legacy else "101")
    if legacy:
        return both.rename(columns={"NP3RIGRL": "PN3RIGRL"}).assign(
            PAG_NAME=np.where(on, "NUPDRS3A", "NUPDRS3"),
            PD_MED_USE=treated.astype(int),
            ON_OFF_DOSE=np.where(treated, 1 + on, np.nan),
        )
    return both.assign(
        PAG_NAME=np.where(treated, "NUPDRDOSE3", "NUPDRS3"),
        PDTRTMNT=treated.astype(int),
        PDSTATE=np.select([on, treated], ["ON", "OFF"], ""),
    )


def _laboratory(table: pd.DataFrame) -> pd.DataFrame:
    results = []
    for name in ANALYTES:
        low, high = _LIMITS.get(name, (0, np.inf))
        text = table[name].astype(str).mask(table[name] < low, f"<{low}")
        results.append(
            table[["PATNO"]].assign(
                CLINICAL_EVENT=table["EVENT_ID"],
                TYPE="Cerebrospinal Fluid",
                TESTNAME=name,
                TESTVALUE=text.mask(table[name] > high, f">{high}"),
                UNITS="pg/mL",
                RUNDATE="2019-06-03",
                PROJECTID=np.where(table["PATNO"] % 2, 125, 159) if name in _LIMITS else 124,
            )
        )
    amyloid = results[0]
    results += [
        amyloid[::20].assign(TESTVALUE="371.5", PROJECTID=101, RUNDATE="2020-01-06"),
        amyloid[::50].assign(TESTVALUE="640.2", RUNDATE="2017-02-06"),
        amyloid[::3].assign(TESTNAME="CSF Hemoglobin", TESTVALUE="below detection limit"),
    ]
    return pd.concat(results[::-1])


def _scans(table: pd.DataFrame, legacy: bool) -> pd.DataFrame:
    if legacy:
        return table.drop(columns="INFODT")
    names = {name: f"{name}_REF_CWM" for name in table.columns[3:]} | {"INFODT": "DATSCAN_DATE"}
    scans = table.rename(columns=names).assign(
        DATSCAN_ANALYZED="Yes", DATSCAN_LIGAND="123I-DaTscan"
    )
    other = scans[::40].assign(DATSCAN_LIGAND="99mTc-TRODAT-1", PUTAMEN_L_REF_CWM=0.2)
    return pd.concat([other, scans[::60].assign(DATSCAN_ANALYZED="No"), scans])


def _medication(visits: pd.DataFrame, keys: pd.DataFrame, legacy: bool) -> pd.DataFrame:
    asked = visits["month"] >= 0
    if legacy:
        return keys[asked].assign(PDMEDYN=visits["treated"].astype(int))
    first = visits[asked & visits["treated"]].drop_duplicates("PATNO")
    start = first[["PATNO"]].assign(STARTDT=_month(first["date"]), LEDD="300")
    return pd.concat([start.assign(STARTDT=_month(first["date"] + 14), LEDD="LD x 0.33"), start])
