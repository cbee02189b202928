"""The members of `auto`'s ensemble: linear discriminants, and discriminants on a Gaussian kernel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from specsort_models.auto.ridge import Decomposition, Discriminant, Problem
from specsort_models.auto.views import View
from specsort_models.fitting.branch import Branch
from specsort_models.runtime.heads.hidden import activations
from specsort_models.units import Floats

_RIDGES = np.logspace(0, -8, 17)
# Weaker ridges give kernel coefficients that cancel beyond what a camera's float32 can hold.
_KERNEL_RIDGES = _RIDGES[:13]
_JITTER = 1e-6
_COMPONENTS = 40
_LANDMARKS = 400
# Components above this share of the variance are scaled to equal spread.
_WHITENINGS = (1e-2, 1e-4)
_RATES = (0.5, 2.0)


class Member(NamedTuple):
    """`branch` gives a linear member's log odds, and a kernel member's inputs.

    A kernel member's `discriminant` applies to `exp(-|inputs - landmark|^2)`.
    """

    branch: Branch
    discriminant: Discriminant
    landmarks: Floats | None = None


def linear_members(view: View, problem: Problem) -> Iterator[Member]:
    for bands in view.selections():
        found = Decomposition(bands.transform(view.values)).discriminant(problem, _RIDGES)
        yield Member(Branch([*view.steps, bands], found.weights, found.offset), found)


def kernel_members(view: View, problem: Problem) -> Iterator[Member]:
    """Kernel ridge on the leading principal components, through a bounded number of landmarks (Nystrom)."""
    bands = view.whole()
    parts = Decomposition(bands.transform(view.values))
    variances = parts.eigenvalues[:_COMPONENTS]
    if not len(variances):
        return
    spread_out = np.linspace(0, len(problem.truth) - 1, min(len(problem.truth), _LANDMARKS)).astype(int)
    chosen = np.lexsort([problem.groups, problem.truth])[spread_out]
    for whitening in _WHITENINGS:
        shares = variances / (variances + whitening * parts.eigenvalues.sum())
        for rate in _RATES:
            # The mean squared distance between two spectra becomes `rate`.
            scales = np.sqrt(rate * len(problem.truth) / 2 * shares / shares.sum())
            inputs = parts.basis[:, : len(scales)] * scales
            similarity = activations(inputs.T.copy(), True, inputs[chosen].copy(), np.full(len(chosen), -1.0))
            root = linalg.cholesky(similarity[:, chosen] + _JITTER * np.eye(len(chosen)), lower=True)
            mapped = linalg.solve_triangular(root, similarity, lower=True).T
            found = Decomposition(mapped).discriminant(problem, _KERNEL_RIDGES)
            weights = linalg.solve_triangular(root, found.weights.T, lower=True, trans="T").T
            projection = parts.rows(np.eye(len(scales), len(parts.eigenvalues)) * scales[:, None])
            yield Member(
                Branch([*view.steps, bands], *projection), found._replace(weights=weights), inputs[chosen]
            )
