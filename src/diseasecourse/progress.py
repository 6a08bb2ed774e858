"""Progress bars, which are shown to a person and kept out of logs."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    description: str | None, items: Iterable[Any] | None = None, **options: Any
) -> tqdm:
    """Return a bar that appears only in a terminal or a notebook, and vanishes when it is done."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if not (in_notebook or (sys.stderr is not None and sys.stderr.isatty())):
        options["disable"] = True  # otherwise left unset, so that TQDM_DISABLE still applies
    return tqdm(items, description, leave=False, **options)
