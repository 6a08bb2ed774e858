import os
import shutil

import pytest

os.environ["DISEASECOURSE_OFFLINE"] = "1"
os.environ["MPLBACKEND"] = "Agg"
os.environ["TQDM_DISABLE"] = "1"
os.environ["TF_USE_LEGACY_KERAS"] = "1"  # as in the book, so that only one Keras is imported
for name in ("TF_NUM_INTRAOP_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[name] = "1"  # test files already run side by side


@pytest.fixture(scope="session")
def pbc():
    from diseasecourse.data import open_cohorts

    return open_cohorts.pbc()


@pytest.fixture(scope="session")
def paquid():
    from diseasecourse.data import open_cohorts

    try:
        return open_cohorts.paquid()
    except open_cohorts.DataUnavailable:
        pytest.skip("paquid.rda is neither in DISEASECOURSE_DATA nor in the cache")


@pytest.fixture(scope="session")
def chromium():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    return found or pytest.skip("there is no chromium on PATH")
