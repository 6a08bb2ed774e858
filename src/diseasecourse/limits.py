"""The largest input that the package takes, and the refusal of anything larger."""

from diseasecourse.errors import DataError

MAX_BYTES = 500_000_000  # of one file
MAX_SUBJECTS = 1_000_000
MAX_MARKERS = 500
MAX_SUBTYPES = 10
MAX_LEVELS = 50  # of an ordinal marker or a category


def check_bytes(
    size: int, what: str, remedy: str = "remove the columns or rows that you do not need"
) -> None:
    """Refuse too large a file. ``what`` starts the sentence, as in "It is"."""
    if size > MAX_BYTES:
        raise DataError(
            f"{what} {size / 1e6:,.0f} MB, past the limit of {MAX_BYTES / 1e6:.0f} MB; {remedy}."
        )


def check_subjects(count: int) -> None:
    """Refuse a table as soon as it is known to hold too many subjects."""
    if count > MAX_SUBJECTS:
        raise DataError(f"The table is past the limit of {MAX_SUBJECTS:,} subjects; use a sample.")
