from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import yaml
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def visits():
    """Synthetic: 48 subjects seen four times. Scores fall, while load and grade rise."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(48), 4)
    age = rng.uniform(60, 72, 48)[subject] + np.tile([0.0, 3, 6, 9], 48)
    progress = 1 / (1 + np.exp(-(age - rng.normal(71, 3, 48)[subject]) / 3))
    noise = rng.normal(size=(3, len(age)))
    columns = {
        "ID": [f"S{number:02}" for number in subject],
        "age": age.round(2),
        "sex": np.where(subject % 2, "f", "m"),
        "score": (28 - 15 * progress + noise[0]).round(1),
        "load": (1 + 4 * progress + 0.4 * noise[1]).round(2),
        "grade": np.clip(2 * progress + 0.4 * noise[2], 0, 2).round(),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def study_file(tmp_path, visits):
    """Return a function that writes a table and its study, with some keys changed."""

    def write(frame=visits, **changes):
        frame.to_csv(tmp_path / "visits.csv", index=False)
        markers = {"score": {"worsens": "down"}, "grade": {"worsens": "up", "kind": "ordinal"}}
        study = {"data": "visits.csv", "subject": "ID", "age": "age", "markers": markers} | changes
        path = tmp_path / "study.yml"
        path.write_text(yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
        return path

    return write


@pytest.fixture
def open_page(chromium):
    """Return a function that opens a file in a browser of some width, with the network off."""

    @contextmanager
    def opened(path, width):
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(offline=True, viewport={"width": width, "height": 800})
            page.goto(path.as_uri())
            yield page

    return opened
