"""Saving and loading. The parameters are drawn from the prior, since their values do not matter."""

import json
import os
import stat
from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import diseasecourse as dc

MODELS = [
    dc.SigmoidModel(),
    dc.MEFF(n_shared=2, continuous="mixture", anchors=["grade", "a"]),
    dc.ExtendedSigmoidModel(drift=False),
]


@pytest.fixture(scope="module")
def cohort(frame):
    markers = [
        dc.Marker("grade", "down", kind="ordinal", modality="clinic"),
        dc.Marker("a", "up", bounds=(-5, None), unit="µg/L"),
    ]
    subject = frame["subject"]
    more = {"grade": frame["b"] // 10, "dose": subject / 7, "end": 99, "event": subject % 2}
    return dc.Cohort.from_frame(
        frame.assign(**more, subject="patient-" + subject.astype(str)),
        subject="subject",
        age="age",
        markers=markers,
        covariates=["x", "dose"],
        end="end",
        event="event",
    )


def uncertain(model, cohort):
    fit = model.draw(cohort, seed=0)
    root = np.random.default_rng(0).normal(0, 0.01, (len(fit.theta), 2))
    return replace(fit, covariance=root @ root.T)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_loaded_fit_is_the_one_that_was_saved(model, cohort, tmp_path):
    for fit in (model.draw(cohort, seed=0), uncertain(model, cohort)):
        fit.save(tmp_path / "my.fit")
        loaded = dc.load(tmp_path / "my.fit")
        assert (type(loaded), loaded.model, loaded.encoding) == (type(fit), model, fit.encoding)
        assert (loaded.refined, loaded.n_parameters) == (fit.refined, fit.n_parameters)
        np.testing.assert_array_equal(loaded.theta, fit.theta)
        assert_frame_equal(loaded.summary(), fit.summary())
        assert_frame_equal(loaded.ordering(), fit.ordering())
        assert repr(loaded) == repr(fit)
    assert [path.name for path in tmp_path.iterdir()] == ["my.fit"]
    with np.load(tmp_path / "my.fit", allow_pickle=False) as arrays:
        assert "patient-" not in arrays["header"].item()
        assert all(len(np.atleast_1d(array)) <= len(fit.theta) for array in arrays.values())


def test_a_damaged_file_is_refused_or_else_read_exactly(cohort, tmp_path):
    fit, path = uncertain(MODELS[0], cohort), tmp_path / "my.fit"
    fit.save(path)
    whole, refused = path.read_bytes(), 0
    versions = [whole[:cut] for cut in range(0, len(whole), 101)]
    for at in range(0, len(whole), 7):
        versions.append(whole[:at] + bytes([whole[at] ^ 0x21]) + whole[at + 1 :])
    for version in versions:
        path.write_bytes(version)
        try:
            loaded = dc.load(path)
        except dc.DataError as error:
            assert "my.fit" in str(error)
            refused += 1
        else:  # the change was to a date or the like
            np.testing.assert_array_equal(loaded.theta, fit.theta)
            np.testing.assert_array_equal(loaded.covariance, fit.covariance)
    assert refused > len(versions) / 2


def test_other_files_are_refused(cohort, tmp_path):
    (tmp_path / "table.csv").write_text("subject,age\n", encoding="utf-8")
    np.savez(tmp_path / "arrays.npz", a=[1])
    np.savez(tmp_path / "pickled.npz", header=np.array({"format": 1}))
    np.savez(tmp_path / "later.npz", header=json.dumps({"format": 99, "written_by": "9.0"}))
    messages = {
        "absent.fit": "Cannot open",
        "table.csv": "not a file that fit.save wrote",
        "arrays.npz": "not a file that fit.save wrote",
        "pickled.npz": "not a file that fit.save wrote",
        "later.npz": "upgrade diseasecourse",
    }
    for name, message in messages.items():
        with pytest.raises(dc.DataError, match=message):
            dc.load(tmp_path / name)
    with pytest.raises(dc.DataError, match="Cannot write"):
        MODELS[0].draw(cohort, seed=0).save(tmp_path / "table.csv" / "my.fit")


def test_the_covariance_follows_its_parameters_whatever_their_order_in_the_file(cohort, tmp_path):
    fit = uncertain(MODELS[0], cohort)
    fit.save(tmp_path / "my.npz")
    with np.load(tmp_path / "my.npz") as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].item())
    sizes = [arrays[f"parameter.{name}"].size for name in header["parameters"]]
    order = np.concatenate(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])[::-1])
    header["parameters"].reverse()
    arrays |= {"header": json.dumps(header), "covariance": fit.covariance[np.ix_(order, order)]}
    np.savez(tmp_path / "turned.npz", **arrays)
    loaded = dc.load(tmp_path / "turned.npz")
    np.testing.assert_array_equal(loaded.theta, fit.theta)
    np.testing.assert_array_equal(loaded.covariance, fit.covariance)


def test_saving_replaces_only_a_fit_or_an_empty_file(cohort, tmp_path):
    first, second = (MODELS[0].draw(cohort, seed=seed) for seed in (0, 1))
    (tmp_path / "visits.csv").write_text("subject,age\n", encoding="utf-8")
    np.savez(tmp_path / "arrays.npz", header="my own")
    (tmp_path / "folder").mkdir()
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    for path in tmp_path.iterdir():
        with pytest.raises(dc.DataError, match="exists and is not a fit"):
            first.save(path)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before
    (tmp_path / "my.fit").touch()
    first.save(tmp_path / "my.fit")
    second.save(tmp_path / "my.fit")
    np.testing.assert_array_equal(dc.load(tmp_path / "my.fit").theta, second.theta)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_saving_keeps_a_files_mode_and_a_link_to_it(cohort, tmp_path):
    first, second = (MODELS[0].draw(cohort, seed=seed) for seed in (0, 1))
    path, link = tmp_path / "my.fit", tmp_path / "latest.fit"
    first.save(path)
    path.chmod(0o600)
    link.symlink_to(path)
    second.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o400)
    with pytest.raises(dc.DataError, match="read-only"):
        first.save(path)
    np.testing.assert_array_equal(dc.load(path).theta, second.theta)
