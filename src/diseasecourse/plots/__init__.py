"""Tidy frames in, figures out. Nothing here fits a model."""

from diseasecourse.plots.accuracy import (
    calibration,
    error_comparison,
    error_curves,
    error_differences,
)
from diseasecourse.plots.checks import elbo_traces, predictive_check
from diseasecourse.plots.courses import forecast_panels, trajectories
from diseasecourse.plots.heatmaps import correlation_heatmap, loadings_heatmap
from diseasecourse.plots.plates import meff_plate, sigmoid_plate
from diseasecourse.plots.residuals import residuals
from diseasecourse.plots.sequence import ordering, positional_variance
from diseasecourse.plots.survival import kaplan_meier, risk_calibration
from diseasecourse.plots.theme import (
    PALETTE,
    colours,
    log_scale,
    mark_synthetic,
    marker_colours,
    use_theme,
)
from diseasecourse.plots.timeline import arm_curves, timeline

__all__ = [
    "PALETTE",
    "arm_curves",
    "calibration",
    "colours",
    "correlation_heatmap",
    "elbo_traces",
    "error_comparison",
    "error_curves",
    "error_differences",
    "forecast_panels",
    "kaplan_meier",
    "loadings_heatmap",
    "log_scale",
    "mark_synthetic",
    "marker_colours",
    "meff_plate",
    "ordering",
    "positional_variance",
    "predictive_check",
    "residuals",
    "risk_calibration",
    "sigmoid_plate",
    "timeline",
    "trajectories",
    "use_theme",
]
