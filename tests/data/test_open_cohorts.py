import hashlib
import math
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from diseasecourse import datasets
from diseasecourse.data import open_cohorts
from diseasecourse.data.open_cohorts import DataUnavailable, cirrhosis, fetch

CONTENT = b"a small cohort"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


def test_pbc_is_the_published_cohort(pbc):
    assert (pbc.n_subjects, pbc.n_visits, pbc.synthetic) == (312, 1945, False)
    first, second = pbc.select(1).to_frame().itertuples()
    assert first.log_bili == pytest.approx(math.log(14.5))
    assert (second.age - first.age) * 365.25 == pytest.approx(192)
    assert (pbc.follow_up.loc[1, "end"] - first.age) * 365.25 == pytest.approx(400)
    assert pbc.subjects["status"].value_counts().to_dict() == {
        "censored": 143,
        "death": 140,
        "transplant": 29,
    }
    assert (pbc.subjects["died"].sum(), pbc.follow_up["event"].sum()) == (140, 169)


def test_paquid_keeps_dementia_from_the_models(paquid):
    assert (paquid.n_subjects, paquid.n_visits) == (500, 2250)
    assert paquid.covariates == ["male", "CEP"]
    assert paquid.follow_up is None
    assert list(paquid.subjects) == ["dem", "agedem", "age_init"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.hits += 1
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.content)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.hits, server.status, server.content = 0, 200, CONTENT
    server.url = f"http://127.0.0.1:{server.server_port}/cohort.rda"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("DISEASECOURSE_DATA", str(tmp_path))
    monkeypatch.delenv("DISEASECOURSE_OFFLINE")
    yield server
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_and_then_works_offline(server, monkeypatch):
    assert fetch("cohort.rda", server.url, SHA256).read_bytes() == CONTENT
    fetch("cohort.rda", server.url, SHA256)
    monkeypatch.setenv("DISEASECOURSE_OFFLINE", "1")
    assert fetch("cohort.rda", server.url, SHA256).read_bytes() == CONTENT
    assert server.hits == 1


def test_the_users_folder_comes_first_and_is_checked(server, tmp_path):
    (tmp_path / "cohort.rda").write_bytes(CONTENT)
    assert fetch("cohort.rda", server.url, SHA256) == tmp_path / "cohort.rda"
    (tmp_path / "cohort.rda").write_bytes(b"<html>")
    with pytest.raises(DataUnavailable, match="wrong checksum"):
        fetch("cohort.rda", server.url, SHA256)
    assert server.hits == 0


def test_offline_asks_nobody(server, monkeypatch):
    monkeypatch.setenv("DISEASECOURSE_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match="set DISEASECOURSE_DATA"):
        fetch("cohort.rda", server.url, SHA256)
    assert server.hits == 0


@pytest.mark.parametrize(("status", "message"), [(200, "wrong checksum"), (404, "could not be")])
def test_a_bad_download_is_not_kept(server, tmp_path, status, message):
    server.status, server.content = status, b"something else"
    with pytest.raises(DataUnavailable, match=message):
        fetch("cohort.rda", server.url, SHA256)
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_damaged_cache_is_replaced(server):
    fetch("cohort.rda", server.url, SHA256).write_bytes(b"cut sh")
    assert fetch("cohort.rda", server.url, SHA256).read_bytes() == CONTENT


def test_the_trials_and_diagnoses_come_on_request(paquid):
    trial = datasets.pbc(causes=True, treatment=True)
    assert trial.follow_up["cause"].value_counts().to_dict() == {"death": 140, "transplant": 29}
    assert trial.first_visits(1).treatment.sum() == 158
    followed = datasets.paquid(dementia=True)
    assert followed.follow_up["event"].sum() == 128 and followed.n_visits == paquid.n_visits


def test_the_cirrhosis_trial_has_251_on_prednisone():
    try:
        cohort = cirrhosis()
    except DataUnavailable:
        pytest.skip("prothro.rda is neither in DISEASECOURSE_DATA nor in the cache")
    assert (cohort.n_subjects, cohort.n_visits, cohort.has_ages) == (488, 2968, False)
    assert cohort.first_visits(1).treatment.sum() == 251


def test_the_heart_valve_and_kidney_cohorts():
    try:
        valves, kidneys = datasets.heart_valve(), datasets.kidney()
    except DataUnavailable:
        pytest.skip("their files are neither in DISEASECOURSE_DATA nor in the cache")
    assert (valves.n_subjects, valves.n_visits, kidneys.n_subjects) == (256, 988, 407)
    renal = open_cohorts._r_object("renal", "", open_cohorts.KIDNEY_SHA256)
    tests = renal["gfr"].query("id == '5466' and 1.5 <= years < 2").sort_values("years")
    visits = kidneys.select([5466]).to_frame().assign(years=lambda rows: rows["age"] - 25)
    assert visits.query("1.5 <= years < 2")["gfr"].item() == tests["gfr"].iloc[-1]
    assert visits["years"].min() >= 0.5 and (visits["years"] // 0.5).is_unique
    assert kidneys.follow_up["event"].sum() == renal["surv"]["failure"].sum()
