import pytest

import diseasecourse as dc


@pytest.fixture
def save(tmp_path):
    def save(text, name="visits.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    """Read a file, or text as a file, whose columns are ID, the marker y and by default age."""

    def read(source, **options):
        if not {"baseline_age", "birth_date"} & set(options):
            options.setdefault("age", "age")
        options.setdefault("markers", [dc.Marker("y", "up")])
        path = save(source) if isinstance(source, str) else source
        return dc.read_cohort(path, subject="ID", **options)

    return read
