"""What a fit says of itself when it is printed: its clock, its scales, and what failed."""

from collections.abc import Iterator, Sequence

from diseasecourse.fits.checks.record import Check
from diseasecourse.fits.encoding import Encoding

_MOST = 12  # failed checks


def statements(encoding: Encoding, delay: float, checks: Sequence[Check]) -> Iterator[str]:
    """Yield a line at a time."""
    if not encoding.has_ages or encoding.clock == "entry":
        yield "Clock: time since entry, from which onsets are counted."
    elif encoding.clock == "blend":
        nearer = "time since entry" if delay > 0.5 else "age"
        nearer += ", from which onsets are counted" * encoding.from_entry
        yield (
            f"Clock: a blend that is nearer to {nearer}. Entering a year older puts a subject's "
            f"onsets {abs(delay):.2f} years {'later' if delay > 0 else 'earlier'} in life."
        )
    else:
        yield "Clock: age."
    scales = (encoding.markers[k] for k in encoding.user_order)
    if logged := [scale.marker.name for scale in scales if scale.shift is not None]:
        yield f"Modelled on the log scale: {', '.join(logged)}."
    if encoding.symptomatic:
        yield "Entry or treatment also shifts the markers at once, which is not counted as slowing."
    failed = [one for one in checks if not one.passed]
    if checks and not failed:
        yield f"All {len(checks):,} checks passed."
    for one in failed[:_MOST]:
        yield f"Failed the {one.check} check: {one.sentence}"
    if len(failed) > _MOST:
        yield f"{len(failed) - _MOST:,} more checks failed, which fit.checks lists."
