from itertools import combinations

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import diseasecourse as dc
from diseasecourse import evaluation as ev
from diseasecourse import plots

AWKWARD = r"_$\bad{$ cost"  # invalid as mathematics, and hidden from legends by default
MARKERS = [
    dc.Marker(AWKWARD, "up", modality=AWKWARD, unit="$"),
    dc.Marker("b", "up", kind="ordinal", modality="x"),
]
NAMES = [AWKWARD, "b"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.repeat([f"SECRET{i}" for i in range(12)], 4),
            "age": np.tile([60, 61, 62, 63], 12) + np.repeat(np.arange(12), 4),
            AWKWARD: rng.normal(size=48),
            "b": rng.integers(3, size=48),
        }
    )
    return dc.Cohort.from_frame(frame, subject="id", age="age", markers=MARKERS, synthetic=True)


@pytest.fixture(scope="module")
def cells(cohort):
    models = {AWKWARD: ev.MixedModel(), "last": ev.LastValue()}
    return ev.cross_validate(models, cohort, folds=ev.make_folds(cohort, 3)[:1], history=[1, 2])


SQUARE = pd.DataFrame([[0.2, 0.8], [0.8, 0.2]], NAMES, NAMES)
ORDER = pd.DataFrame(
    {"marker": NAMES, "onset": [80, 70], "rate": 0.1, "extrapolated": [True, False]}
)
EVENTS = pd.DataFrame({"time": [1, 2, 3, 4], "event": [1, 0, 1, 0], "group": AWKWARD})
ARMS = pd.DataFrame({"years": [0, 1], "marker": AWKWARD, "untreated": [0, 2], "treated": [0, 1]})
ARMS = ARMS.assign(lower=[0, 0.5], upper=[0, 1.5])
RISKS = EVENTS.assign(method="m", history=1, years=2, cause=AWKWARD, risk=[0.8, 0.1, 0.6, 0.3])
RISKS = RISKS.assign(outcome=[AWKWARD, None] * 2)
FIGURES = {
    "trajectories": lambda c, _: plots.trajectories(c, groups=pd.Series(AWKWARD, c.subject_ids)),
    "forecasts": lambda c, f: plots.forecast_panels(
        f.query("history == 1"), c, c.first_visits(1), hue="method"
    ),
    "errors": lambda _, f: plots.error_comparison(
        ev.score(f).query("history == 1"), synthetic=True
    ),
    "differences": lambda _, f: plots.error_differences(
        ev.paired_differences(f, "last", by=["marker"]), synthetic=True
    ),
    "curves": lambda _, f: plots.error_curves(ev.score(f), synthetic=True),
    "calibration": lambda _, f: plots.calibration(ev.calibration(f), synthetic=True),
    "traces": lambda *_: plots.elbo_traces({AWKWARD: [-np.inf, -2, -1]}, synthetic=True),
    "check": lambda c, _: plots.predictive_check(c, [c, c]),
    "ordering": lambda *_: plots.ordering(ORDER, markers=MARKERS, synthetic=True),
    "positions": lambda *_: plots.positional_variance(SQUARE, synthetic=True),
    "correlations": lambda *_: plots.correlation_heatmap(SQUARE, markers=MARKERS, synthetic=True),
    "loadings": lambda *_: plots.loadings_heatmap(SQUARE, markers=MARKERS, synthetic=True),
    "survival": lambda *_: plots.kaplan_meier(EVENTS, synthetic=True),
    "timeline": lambda c, _: plots.timeline(
        c.to_long().eval("time = age - 66").eval("typical = time"), c
    ),
    "subtypes": lambda *_: plots.ordering(ORDER.assign(subtype=[1, 2]), synthetic=True),
    "arms": lambda *_: plots.arm_curves(ARMS, markers=MARKERS, synthetic=True),
    "residuals": lambda c, _: plots.residuals(
        c.to_long().eval("score = value").assign(progress=np.nan), synthetic=True
    ),
    "risks": lambda *_: plots.risk_calibration(ev.risk_calibration(RISKS, 2), synthetic=True),
}


@pytest.mark.parametrize("name", FIGURES)
def test_names_stay_text_identifiers_stay_out_and_simulations_are_marked(name, cohort, cells):
    settings = dict(mpl.rcParams.copy())
    figure = FIGURES[name](cohort, cells)
    figure.draw_without_rendering()
    words = " ".join(text.get_text() for text in figure.findobj(Text))
    assert AWKWARD in words
    assert "synthetic" in words
    assert "SECRET" not in words
    assert mpl.rcParams["text.parse_math"] == settings["text.parse_math"]


def test_real_data_are_not_marked(pbc):
    assert plots.trajectories(pbc.with_markers(["albumin"])).texts == []


def test_the_theme_protects_a_readers_own_figures():
    with mpl.rc_context():
        plots.use_theme()
        figure, ax = plt.subplots()
        ax.plot([1, 2], [1, 1000])
        ax.set_title(AWKWARD)
        plots.log_scale(ax.yaxis)
        figure.draw_without_rendering()
        assert "100" in [tick.get_text() for tick in ax.get_yticklabels()]


def test_known_markers_keep_their_colours_and_others_avoid_them():
    colours = plots.marker_colours(["new", "albumin", "log_bili"])
    assert colours["albumin"] == plots.marker_colours(["albumin"])["albumin"]
    assert len(set(colours.values())) == 3


def test_a_model_keeps_its_colour_whatever_it_is_compared_with():
    def drawn(*methods):
        scores = pd.DataFrame({"method": methods, "marker": "a", "history": 1, "mae": 1, "se": 0})
        (legend,) = plots.error_curves(scores).legends
        return dict(zip(methods, (line.get_color() for line in legend.get_lines()), strict=True))

    few, many = drawn("Sigmoid", "Mixed model"), drawn("Other", "Mixed model", "Sigmoid")
    assert few.items() < many.items()
    assert len(set(many.values())) == 3


def test_kaplan_meier_steps_by_hand():
    assert plots.kaplan_meier(EVENTS).axes[0].lines[0].get_ydata().ravel() == pytest.approx(
        [1, 3 / 4, 3 / 4, 3 / 8, 3 / 8]
    )


def test_the_earliest_marker_is_on_top():
    for figure in plots.ordering(ORDER), plots.positional_variance(SQUARE):
        assert [tick.get_text() for tick in figure.axes[0].get_yticklabels()] == ["b", AWKWARD]
        assert figure.axes[0].yaxis_inverted()


def test_a_predictive_check_shows_the_replicates_shift(cohort):
    one = cohort.with_markers(["b"])
    ax = plots.predictive_check(one, [one.with_values(one.to_frame()[["b"]] + 5)], n_bins=1).axes[0]
    mean = one.to_frame()["b"].mean()
    assert ax.lines[0].get_ydata() == pytest.approx([mean])
    assert ax.collections[0].get_paths()[0].vertices[:, 1] == pytest.approx(mean + 5)


def test_a_heatmap_of_77_markers_keeps_blocks_together_and_labels_apart():
    markers = [dc.Marker(f"NP3ITEM{i}", "up", modality=f"m{i % 10}") for i in range(77)]
    names = [marker.name for marker in markers]
    table = pd.DataFrame(np.outer(range(77), range(77)) / 77**2, names, names)
    figure = plots.correlation_heatmap(table, markers=markers)
    figure.draw_without_rendering()
    ax = figure.axes[0]
    assert ax.images[0].get_array()[1, 2] == table.loc["NP3ITEM10", "NP3ITEM20"]
    for labels in ax.get_xticklabels(), ax.get_yticklabels():
        centres = np.array(
            [label.get_window_extent().get_points().mean(axis=0) for label in labels]
        )
        assert len(labels) == 77
        gap = np.linalg.norm(np.diff(centres, axis=0), axis=1).min() * 72 / figure.dpi
        assert gap >= 0.95 * labels[0].get_size() >= 5


@pytest.mark.parametrize("draw", [plots.sigmoid_plate, plots.meff_plate])
def test_plate_labels_are_inside_the_figure_and_apart(draw):
    figure = draw()
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts if text.get_text()]
    assert len(boxes) == 12
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
