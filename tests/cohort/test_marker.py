import dataclasses
import math

import pytest

from diseasecourse import DataError, Marker


def test_direction_and_limits():
    assert (Marker("a", "up").sign, Marker("a", "down").sign) == (1, -1)
    assert Marker("a", "up").limits == (-math.inf, math.inf)
    assert Marker("a", "up", bounds=[0, None]).limits == (0, math.inf)
    ordinal = Marker("a", "up", kind="ordinal", levels=[3, 1, 2], bounds=(0, 9))
    assert (ordinal.levels, ordinal.limits) == ((1, 2, 3), (1, 3))


def test_a_marker_is_a_value():
    marker = Marker("a", "up", bounds=[0, 30])
    assert {marker} == {Marker("a", "up", bounds=(0.0, 30.0))}
    with pytest.raises(dataclasses.FrozenInstanceError):
        marker.name = "b"


@pytest.mark.parametrize("name", ["", "  ", 3, None])
def test_a_name_must_be_text(name):
    with pytest.raises(DataError, match="name must be text"):
        Marker(name, "up")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"worsens": "higher"}, "'up' or 'down'"),
        ({"kind": "nominal"}, "'binary' or 'count'"),
        ({"scale": "sqrt"}, "'linear' or 'log'"),
        ({"kind": "binary", "scale": "log"}, "no log scale"),
        ({"kind": "binary", "levels": [0, 1, 2]}, "two levels"),
        *(
            ({"bounds": bounds}, "bounds must be two numbers")
            for bounds in [(30, 0), (1, 1), (0,), 30, "03", ("a", "b"), (0, math.nan)]
        ),
        ({"levels": [0, 1]}, "only ordinal"),
        *(
            ({"kind": "ordinal", "levels": levels}, "two or more different numbers")
            for levels in [[], [1], [1, 1], ["mild"], [0, math.inf], [0, math.nan], 4]
        ),
        ({"kind": "ordinal", "levels": [0, 5], "bounds": (0, 4)}, "within bounds"),
    ],
)
def test_a_bad_declaration_names_the_marker(options, message):
    with pytest.raises(DataError, match=f"Marker 'MMSE'.*{message}"):
        Marker("MMSE", **{"worsens": "down", **options})
