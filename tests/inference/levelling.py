"""The sandwich with its floor, worked out by root finding."""

import numpy as np
from scipy import linalg, optimize


def levelled_sandwich(bread, filling, pull):
    """Return it no lower than its bread in any direction, and no larger in all if that can be."""
    root = linalg.sqrtm((bread + bread.T) / 2)
    ratios, axes = np.linalg.eigh(root @ filling @ root)
    total = max(ratios.sum(), len(ratios)) + 1e-9
    cut = optimize.brentq(lambda cut: np.maximum(ratios - cut, 1).sum() - total, -1, ratios.max())
    spread = root @ (axes * np.maximum(ratios - cut, 1)) @ axes.T @ root
    return spread + np.outer(bread @ pull, bread @ pull)
