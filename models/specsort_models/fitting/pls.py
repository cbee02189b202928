"""Partial least squares, with exact singular vectors where NIPALS would iterate."""

from typing import NamedTuple

import numpy as np

from specsort_models.units import Floats


class Components(NamedTuple):
    """A row each. With j of them, `target_loadings[:j].T @ rotations[:j]` applies to centred X."""

    weights: Floats
    loadings: Floats
    target_loadings: Floats
    scores: Floats
    rotations: Floats


def pls(X: Floats, targets: Floats, most: int) -> Components:
    """There are fewer than `most` where the data's rank runs out."""
    rest, unexplained = X - X.mean(axis=0), targets - targets.mean(axis=0)
    exhausted = 1e-12 * np.linalg.norm(rest) * np.linalg.norm(unexplained)
    components = []
    for _ in range(min(most, *X.shape)):
        directions, strengths, _ = np.linalg.svd(rest.T @ unexplained, full_matrices=False)
        if strengths[0] <= exhausted:
            break
        t = rest @ directions[:, 0]
        p, q = t @ rest / (t @ t), t @ unexplained / (t @ t)
        rest -= np.outer(t, p)
        unexplained -= np.outer(t, q)
        components.append((directions[:, 0], p, q, t))
    weights, loadings, target_loadings, scores = (
        np.reshape([each[part] for each in components], (len(components), width))
        for part, width in enumerate([X.shape[1], X.shape[1], targets.shape[1], len(X)])
    )
    return Components(
        weights, loadings, target_loadings, scores, np.linalg.solve(weights @ loadings.T, weights)
    )
