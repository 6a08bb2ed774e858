"""Paths as users write them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """Return the path with "~" as the home folder. A name such as "~$visits.xlsx" stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for such a name)
