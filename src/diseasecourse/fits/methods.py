"""A fit in the words of a paper's methods. Every sentence comes from what the fit holds."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from diseasecourse.cohort.coding import UNNAMED
from diseasecourse.fits.encoding import Encoding
from diseasecourse.markup import listing
from diseasecourse.parts.composition import Composition

_ROLES = {
    "onset": "onsets",
    "pace": "pace",
    "level": "healthy levels",
    "resilience": "resilience",
    "subtype": "subtype",
    "hazard": "the hazard",
}


def sentences(fit: Any) -> Iterator[str]:
    """Yield the paragraph a sentence or two at a time."""
    parts, encoding = fit.composition, fit.encoding
    names = listing(marker.name for marker in fit.markers)
    yield f"We modelled {names} in {fit.n_subjects:,} {'synthetic ' * fit.synthetic}subjects."
    yield fit.model.in_words(parts)
    yield from _markers(parts, encoding)
    yield _clock(encoding, fit.entry_delay)
    yield from _covariates(parts, encoding, fit.diagnostics.imputed)
    if parts.subtypes:
        yield (
            f"Subjects were a mixture of {parts.n_classes} subtypes, each with its own mean onsets "
            "and pace."
        )
    if parts.treatment and parts.worsening.any():
        yield (
            f"Treatment, on which {encoding.n_treated:,} subjects were followed, multiplied the "
            "speed of the disease's clock by one constant for as long as it was given."
        ) + " That speed was adjusted for the age at entry." * encoding.has_ages
    if encoding.symptomatic:
        yield (
            "A score test called for a symptomatic effect, so each marker also shifted after the "
            "first visit, by one amount for everyone and by another while on treatment."
        )
    yield from _events(parts, encoding)
    yield from _estimation(fit)
    yield f"We used diseasecourse {version('diseasecourse')}."


def _markers(parts: Composition, encoding: Encoding) -> Iterator[str]:
    scales = [encoding.markers[k] for k in encoding.user_order]
    own = [one for one in (parts.curve, *parts.families) if not one.built_in]
    if own:
        yield f"In place of the model's own curve or noise, we used {listing(map(repr, own))}."
    for sentence, chosen in [
        ("We took logarithms of {}.", [s.shift is not None for s in scales]),
        (
            "We treated {} as ordinal, by adjacent-category logits.",
            [bool(s.levels) for s in scales],
        ),
        (
            "Values of {} at a bound were censored.",
            [bool(np.isfinite(s.edges).any()) for s in scales],
        ),
        (
            "We gave {} a level and a trend but no onset, for lack of any worsening.",
            [s.direction <= 0 for s in scales],
        ),
    ]:
        if names := [s.marker.name for s, yes in zip(scales, chosen, strict=True) if yes]:
            yield sentence.format(listing(names))
    if chance := max(scale.wild for scale in scales):
        yield f"A continuous value had a prior chance of {chance:.1%} of being a gross error."


def _clock(encoding: Encoding, delay: float) -> str:
    if not encoding.has_ages or encoding.clock == "entry":
        return "The time scale was time since entry."
    if encoding.clock != "blend":
        return "The time scale was age."
    return (
        "The time scale was age less a multiple of the age at entry, where 0 gives age and 1 gives "
        f"time since entry; we estimated that multiple as {delay:z.2f}."
    )


def _covariates(parts: Composition, encoding: Encoding, imputed: int) -> Iterator[str]:
    names, roles = np.array([one.name for one in encoding.covariates]), {}
    for role, target in _ROLES.items():
        acts = np.zeros(len(names), bool)
        for one in parts.layout.parameters:
            if one.role == role:
                used = parts.layout.fitted(one)
                acts |= used.any(axis=tuple(range(used.ndim - 1)))
        if acts.any():
            roles[target] = listing(dict.fromkeys(names[acts]))
    for acting in dict.fromkeys(roles.values()):
        yield f"We let {acting} act on {listing(t for t in roles if roles[t] == acting)}."
    for label, why in encoding.left_out.items():
        yield f"We left out the covariate {label}, since {why}."
    if imputed and roles:
        yield f"Missing values of covariates ({imputed:,} in all) took the mean or the mode."


def _events(parts: Composition, encoding: Encoding) -> Iterator[str]:
    if (events := parts.events) is None:
        return
    counts = [f" (n = {count:,})" for count in encoding.outcome.counts] or [""]
    causes = listing(
        ("the event" if cause == UNNAMED else cause) + count
        for cause, count in zip(events.causes, counts, strict=True)
    )
    hazards = "cause-specific hazards" if len(events.causes) > 1 else "hazard"
    terms = ["the markers' current levels", *["current treatment"] * events.treated]
    baseline = "a smooth function of" if events.flexible else "linear in"
    times = ["age"] * encoding.has_ages + ["time since entry"] * events.flexible
    yield (
        f"We jointly modelled the {hazards} of {causes} as log-linear in {listing(terms)}. The log "
        f"baseline hazard was {baseline} {listing(times, 'time')}, and subjects were at risk from "
        f"{'entry' if events.from_entry else 'their first measurement'}."
    )
    if not all(events.terminal):
        yield "Measurements made after a diagnosis were kept."


def _estimation(fit: Any) -> Iterator[str]:
    if fit.method == "monte_carlo":
        how = "by stochastic gradient ascent on the evidence lower bound, with no priors"
    elif fit._estimator.on_grids:
        how = "at their posterior mode, integrating over random effects by adaptive quadrature"
    else:
        how = "at the mode of their prior times a Gaussian variational bound on the likelihood"
    starts = len(fit.diagnostics.restarts)
    best = f", taking the best of {starts} starts" * (starts > 1)
    state = "converged" if fit.diagnostics.converged else "did not converge"
    yield f"We estimated {fit.n_parameters:,} parameters {how}{best}. The fit {state}."
    if fit.covariance is not None:
        wider = "" if fit.encoding.plain else ", widened for the cohort's size"
        wider += " and for known bias" * bool(wider and fit.composition.population.bias.of_effects)
        yield f"Intervals come from a sandwich estimate of the covariance{wider}."
    if fit.correction is not None and fit.correction.weights.any():
        yield "Forecasts were recalibrated on the training subjects' later visits."
    if fit.hazard_shift is not None and fit.hazard_shift.any():
        yield "Risks were recalibrated to the events that followed training subjects' early visits."
    failed: dict[str, list[str]] = {one.check: [] for one in fit.findings if not one.passed}
    for one in fit.findings:
        if not one.passed and one.marker:
            failed[one.check].append(one.marker)
    for check, markers in failed.items():
        yield f"The fit failed its {check} check{f' for {listing(markers)}' * bool(markers)}."
    if fit.findings and not failed:
        yield "It passed all of its checks."
