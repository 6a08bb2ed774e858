import dataclasses

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import diseasecourse as dc
from diseasecourse.plots.slider import forecast_slider


def example(name="score", unit=None, synthetic=False):
    """Three visits, and a forecast through them whose half-width is 3, then 2, then 1."""
    visits = pd.DataFrame({"id": "SECRET7", "age": [60.0, 61, 62], name: [10.0, 11, 12]})
    cohort = dc.Cohort.from_frame(
        visits, subject="id", age="age", markers=[dc.Marker(name, "up", unit=unit)]
    )
    forecast = pd.DataFrame(
        [
            ("SECRET7", seen, age, name, age - 50, age - 53 + seen, age - 47 - seen)
            for seen in (2, 0, 1)
            for age in (62.0, 60.0, 61.0)
        ],
        columns=["subject", "history", "age", "marker", "median", "lower", "upper"],
    )
    return forecast, dataclasses.replace(cohort, synthetic=synthetic)


def points(shape):
    return [tuple(map(float, pair.split(","))) for pair in shape["points"].split()]


def test_each_step_draws_its_own_forecast_and_history():
    page = BeautifulSoup(forecast_slider(*example()), "html.parser")
    layers = page.select("svg g[data-step]")
    assert page.input["max"] == "2" and len(layers) == 3
    for seen, layer in enumerate(layers):
        dots = layer.select("circle")
        centres = [(float(dot["cx"]), float(dot["cy"])) for dot in dots]
        assert [dot["fill"] != "#fff" for dot in dots] == [visit < seen for visit in range(3)]
        assert points(layer.polyline) == centres
        one_unit, band = centres[0][1] - centres[1][1], points(layer.polygon)
        assert one_unit > 0  # larger values lie higher
        assert (band[0][1] - band[-1][1]) / one_unit == pytest.approx(6 - 2 * seen, abs=0.05)
        assert ("display:none" in layer["style"]) == (seen > 0)
    assert page.select("p")[2].text == (
        "2 of 3 visits seen. Intervals at age 62.0: score 11.00 to 13.00."
    )


def test_time_is_not_called_age_where_there_are_no_ages():
    forecast, cohort = example()
    text = forecast_slider(forecast, dataclasses.replace(cohort, has_ages=False))
    page = BeautifulSoup(text, "html.parser")
    assert "Years since entry" in page.svg.text and "age" not in page.text.lower()


def test_names_stay_text_and_no_identifier_shows():
    name, unit = '"><script>alert(1)</script>', "<img src=x> & $x$"
    text = forecast_slider(*example(name, unit))
    page = BeautifulSoup(text, "html.parser")
    assert not page.select("script, img, [src], [href]") and "SECRET7" not in text
    assert f"{name} ({unit})" in page.svg["aria-label"] and name in page.p.text
    assert "mathjax_ignore" in page.div["class"]


@pytest.mark.parametrize("synthetic", [False, True])
def test_synthetic_data_say_so(synthetic):
    assert ("synthetic data" in forecast_slider(*example(synthetic=synthetic))) == synthetic


def test_two_subjects_are_refused():
    forecast, cohort = example()
    with pytest.raises(dc.DataError, match="one subject, not 2"):
        forecast_slider(pd.concat([forecast, forecast.assign(subject="other")]), cohort)
