"""The invented Alzheimer's cohort in each of ADNI's layouts, quirks included."""

from pathlib import Path

import numpy as np
import pandas as pd

from diseasecourse.data.standins.adni_people import SIZES, simulate_adni
from diseasecourse.data.standins.writing import check_request, save

ADNI_LAYOUTS = ("adnimerge", "adnimerge_r", "tadpole", "raw", "raw_legacy")
_CODE = {"CN": 1, "MCI": 2, "Dementia": 3}
_CHANGE = {11: 1, 22: 2, 33: 3, 12: 4, 23: 5, 13: 6, 21: 7, 32: 8, 31: 9}  # before, then now


def write_adni(
    folder: str | Path,
    layout: str = "adnimerge",
    n_subjects: int = sum(SIZES.values()),
    seed: int = 0,
) -> Path:
    """Write an invented ADNI download, and return its folder.

    The same size and seed give the same people in each of ``ADNI_LAYOUTS``. Their RIDs run from
    70001 in steps of 7.
    """
    check_request(layout, ADNI_LAYOUTS, n_subjects)
    visits = simulate_adni(n_subjects, seed)
    visits["code"] = visits["month"].map(lambda month: f"m{month:02}" if month else "bl")
    visits["before"] = visits.groupby("RID")["diagnosis"].shift().fillna(visits["diagnosis"])
    if layout.startswith("raw"):
        return save(folder, _raw(visits, legacy=layout == "raw_legacy"))
    if layout == "tadpole":
        return save(folder, {"TADPOLE_D1_D2": _tadpole(visits)})
    merged = _merged(visits)
    if layout == "adnimerge_r":
        return save(folder, {"adnimerge": merged.rename(columns=lambda c: c.replace("_", "."))})
    return save(folder, {"ADNIMERGE_20Nov2023": merged})


def _day(dates: pd.Series) -> pd.Series:
    return dates.dt.strftime("%Y-%m-%d")


def _merged(visits: pd.DataFrame) -> pd.DataFrame:
    screened = visits["group"].map({"CN": "CN", "MCI": "LMCI", "Dementia": "AD"})
    later_labels = (visits["entry"] > "2010") & (visits["RID"] % 2 == 0)
    table = pd.DataFrame(
        {
            "RID": visits["RID"],
            "VISCODE": visits["code"],
            "COLPROT": visits["phase"],
            "EXAMDATE": _day(visits["date"]),
            "DX_bl": screened.mask(later_labels, screened.replace({"CN": "SMC", "LMCI": "EMCI"})),
            "AGE": ((visits["entry"] - visits["birth"]).dt.days / 365.25).round(1),
            "PTGENDER": np.where(visits["male"], "Male", "Female"),
            "PTEDUCAT": visits["education"],
            "APOE4": visits["apoe4"],
            "ABETA": np.where(visits["group"] == "CN", ">1700", ""),
            **visits[["CDRSB", "ADAS11", "ADAS13", "MMSE"]],
            "Ventricles": visits["ventricles"],
            "Hippocampus": visits["hippocampus"],
            "WholeBrain": visits["whole_brain"],
            "ICV": visits["ICV"],
            "DX": visits["diagnosis"],
            "EXAMDATE_bl": _day(visits["entry"]),
            "Years_bl": visits["years"].round(6),
        }
    )
    # Telephone contacts have a row and no measurement.
    calls = table[table["VISCODE"] == "m36"].drop(columns=table.loc[:, "CDRSB":"DX"].columns)
    calls["VISCODE"], calls["Years_bl"] = "m30", calls["Years_bl"] - 183 / 365.25
    calls["EXAMDATE"] = _day(visits["date"] - pd.Timedelta(days=183))
    return pd.concat([table, calls])


def _tadpole(visits: pd.DataFrame) -> pd.DataFrame:
    now, before = (visits[name].replace("CN", "NL") for name in ("diagnosis", "before"))
    table = _merged(visits.assign(diagnosis=now.where(now == before, before + " to " + now)))
    table = table.rename(columns={"ABETA": "ABETA_UPENNBIOMK9_04_19_17"})
    table = table.assign(D1=1, D2=table["RID"] % 2)
    misdated = table[table["VISCODE"] == "m06"][:1].assign(EXAMDATE="2000-01-01", Years_bl=-9.0)
    repeated = table[::400].assign(ICV=lambda rows: rows["ICV"] // 100)
    table = pd.concat([table, repeated, misdated], ignore_index=True)
    return table.reindex(range(len(table) + 2))  # two empty rows


def _keys(visits: pd.DataFrame, legacy: bool, screening: str = "bl") -> pd.DataFrame:
    """Return the columns that begin a raw table, which files baseline under ``screening``."""
    early = (visits["month"] == 0) & (screening != "bl")
    code = visits["code"].mask(early, screening)
    own_code = ("v" + (visits["month"] // 6 + 3).astype(str).str.zfill(2)).mask(early, "v01")
    return pd.DataFrame(
        {
            "Phase" if legacy else "PHASE": visits["phase"],
            "RID": visits["RID"],
            "VISCODE": code.where(visits["phase"] != "ADNI2", own_code),
            "VISCODE2": code,
            "USERDATE": _day(visits["date"] + pd.Timedelta(days=100)),
            "EXAMDATE" if legacy else "VISDATE": _day(
                visits["date"] - early * pd.Timedelta(days=28)
            ),
            "update_stamp": "2019-02-14 09:30:00.0",
        }
    )


def _raw(visits: pd.DataFrame, legacy: bool) -> dict[str, pd.DataFrame]:
    keys, screened = _keys(visits, legacy), _keys(visits, legacy, "sc")
    examined = keys.rename(columns={"VISDATE": "EXAMDATE"})
    mmse = screened.assign(MMSCORE=visits["MMSE"].fillna(-1))
    failed = mmse[mmse["VISCODE2"] == "sc"][::12].assign(VISCODE="f", VISCODE2="f")
    mmse = pd.concat([mmse, failed.assign(RID=failed["RID"] + 1)])
    halves = 2 * visits["CDRSB"]
    names = ["CDMEMORY", "CDORIENT", "CDJUDGE", "CDCOMMUN", "CDHOME", "CDCARE"]
    cdr = screened.assign(**{name: (halves + 5 - i) // 6 / 2 for i, name in enumerate(names)})
    adas = keys.assign(TOTSCORE=visits["ADAS11"].fillna(-4), TOTAL13=visits["ADAS13"].fillna(-4))
    now = visits["diagnosis"].map(_CODE)
    people, genes = _people(visits, screened, legacy)
    scans, first = _scans(visits, legacy), visits["phase"] == "ADNI1"
    tables = {"PTDEMOG": people, "APOERES": genes, "MMSE": mmse, "CDR": cdr}
    if not legacy:
        tables |= {
            "DXSUM": examined.assign(DIAGNOSIS=now),
            "CDR": cdr.assign(CDRSB=visits["CDRSB"]),
            "ADAS": adas,
            "imaging/UCSFFSX7": scans,
        }
        return {f"{name}_03Mar2025": table for name, table in tables.items()}
    change = (10 * visits["before"].map(_CODE) + now).map(_CHANGE)
    veteran = scans["RID"].isin(visits["RID"][first])
    return tables | {
        "DXSUM_PDXCONV_ADNIALL": examined.assign(
            DXCURREN=now.where(first), DXCHANGE=change.mask(first), DIAGNOSIS=np.nan
        ),
        "ADASSCORES": adas[first].rename(columns={"TOTSCORE": "TOTAL11", "TOTAL13": "TOTALMOD"}),
        "ADAS_ADNIGO23": adas[~first],
        "UCSFFSX_11_02_15": scans[veteran],
        "UCSFFSX51_11_08_19": scans[~veteran],
    }


def _people(visits: pd.DataFrame, keys: pd.DataFrame, legacy: bool) -> tuple[pd.DataFrame, ...]:
    first = visits[visits["month"] == 0]
    people = keys.loc[first.index].assign(PTGENDER=2 - first["male"], PTEDUCAT=first["education"])
    typed = first.dropna(subset="apoe4")
    genes = typed[["RID"]].assign(APGEN1=3 + (typed["apoe4"] > 1), APGEN2=3 + (typed["apoe4"] > 0))
    if legacy:
        people = people.assign(PTDOBMM=first["birth"].dt.month, PTDOBYY=first["birth"].dt.year)
    else:
        people = people.assign(PTDOB=first["birth"].dt.strftime("%m/%Y"))
        alleles = genes.pop("APGEN1").astype(str) + "/" + genes.pop("APGEN2").astype(str)
        genes["GENOTYPE"] = alleles
    return pd.concat([people[::5].assign(PTGENDER=-4, PTEDUCAT=-4), people]), genes


def _scans(visits: pd.DataFrame, legacy: bool) -> pd.DataFrame:
    keys = _keys(visits, legacy, "scmri").rename(columns={"VISDATE": "EXAMDATE"})
    left = (visits["hippocampus"] * 0.49) // 1
    horn, body = ((visits["ventricles"] * share) // 1 for share in (0.03, 0.48))
    scans = keys.assign(
        STATUS="complete",
        OVERALLQC="Pass",
        ST10CV=visits["ICV"],
        ST29SV=left,
        ST88SV=visits["hippocampus"] - left,
        ST30SV=horn,
        ST89SV=horn,
        ST37SV=body,
        ST96SV=visits["ventricles"] - body - 2 * horn,
    ).dropna(subset="ST10CV")
    failed = scans[::25].assign(
        OVERALLQC="Fail", ST29SV=900.0, update_stamp="2020-01-06 08:00:00.0"
    )
    scans = pd.concat([failed, scans], ignore_index=True)
    return scans.assign(IMAGEUID=500_000 + scans.index)
