"""Does each marker worsen, and can the data place its onset and tell the covariates apart?"""

from collections.abc import Iterator

import numpy as np

from diseasecourse.fits.attempt import Attempt
from diseasecourse.fits.checks.record import Check
from diseasecourse.fits.encoding import Encoding
from diseasecourse.inference.optimiser import information
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.levels import AMPLITUDE_SD

# The most doubt in a log amplitude at which an onset is given. Past the first, the prior has a say.
# The second is for an onset outside the times seen, where the doubt is far greater on one side.
_VAGUE, _VAGUE_OUTSIDE = AMPLITUDE_SD / 2, 0.1


def direction_checks(encoding: Encoding) -> Iterator[Check]:
    """Yield a check for each marker."""
    for scale in (encoding.markers[k] for k in encoding.user_order):
        name, (worse, better) = scale.marker.name, ("rises", "falls")[:: scale.marker.sign]
        if scale.direction > 0:
            yield Check("direction", name, True, f"{name} {worse} with time, as declared.")
            continue
        message = (
            f"{name} {better} with time, against worsens={scale.marker.worsens!r}, "
            "so it has no onset."
            if scale.direction
            else f"{name} shows no clear change with time, so it has no onset."
        )
        yield Check("direction", name, False, message, "timing")


def identifiability_checks(fit: Attempt, panel: Panel) -> Iterator[Check]:
    """Yield a check for each covariate left out, and for each curve that has an amplitude.

    A curve seen only before its upper bend fits as well if it is made larger and later. Then the
    prior on its amplitude, and not the data, decides its onset.
    """
    encoding, model, prior, (theta, _, scores, _) = fit
    for label, why in encoding.left_out.items():
        yield Check("identifiability", None, False, f"The covariate {label} is left out: {why}.")
    if encoding.untreatable:
        yield Check(
            "identifiability", None, False, f"Treatment is left out: {encoding.untreatable}."
        )
    assert scores is not None
    p, jacobian = model.layout.values(theta), prior.jacobian(theta)
    covariance = np.linalg.inv(information(scores, prior, theta))

    def sd(name: str) -> Array:
        rows = jacobian[model.layout.mask(name)].toarray()
        return np.asarray(np.sqrt(((rows @ covariance) * rows).sum(axis=1)))

    vagueness, onset_sd = sd("amplitude"), sd("onset")
    from_entry, mean_entry = fit.from_entry, p.mean_entry
    times = panel.age - fit.delay * (panel.subjects.entry - mean_entry)[panel.subject]
    epoch = encoding.years(mean_entry) if from_entry else 0
    for k in encoding.user_order:
        name, own = encoding.names[k], times[panel.marker == k]
        if not (model.continuous[k] and model.worsening[k]):
            continue
        inside = own.min() <= p.onset[k] <= own.max()
        if vagueness[k] <= (_VAGUE if inside else _VAGUE_OUTSIDE):
            yield Check("identifiability", name, True, f"The data place the onset of {name}.")
            continue
        if p.onset[k] < np.median(own):
            message = (
                f"The data do not show where {name} began to change, so cannot place its onset."
            )
        else:
            bound = np.floor(
                encoding.years(min(p.onset[k] - 2 * onset_sd[k], own.max())) - epoch + 0.5
            )
            when = (
                f"age {bound:g}"
                if encoding.has_ages and not from_entry
                else f"year {bound:g} from entry"
            )
            message = (
                f"The data do not show where {name} levels off, so they tell only that its onset "
                f"is later than {when}."
            )
        yield Check("identifiability", name, False, message, "onset")
