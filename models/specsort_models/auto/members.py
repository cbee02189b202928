"""The members of `auto`'s ensemble: ridge solutions on the spectra, and on a Gaussian kernel."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from specsort_models.auto.ridge import Decomposition, Solution
from specsort_models.auto.views import View
from specsort_models.fitting.branch import Branch
from specsort_models.runtime.heads.hidden import activations
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Weaker ridges give kernel coefficients that cancel beyond what a camera's float32 can hold.
_KERNEL_RIDGES = np.logspace(0, -6, 13)
_JITTER = 1e-6
_COMPONENTS = 40
_LANDMARKS = 400

# The best solution over some ridges.
Solver = Callable[[Decomposition, Floats], Solution]


class Kernel(NamedTuple):
    """Components above the share `whitening` of the variance are scaled to equal spread.

    The mean squared distance between two spectra then becomes `rate`.
    """

    whitening: float
    rate: float


class Member(NamedTuple):
    """`branch` gives a linear member's scores, and a kernel member's inputs.

    A kernel member's `solution` applies to `exp(-|inputs - landmark|^2)`.
    """

    branch: Branch
    solution: Solution
    landmarks: Floats | None = None


def linear_members(view: View, solve: Solver, ridges: Floats) -> Iterator[Member]:
    for bands in view.selections():
        found = solve(Decomposition(bands.transform(view.values)), ridges)
        yield Member(Branch([*view.steps, bands], found.weights, found.offset), found)


def kernel_members(view: View, solve: Solver, kernels: list[Kernel], order: Ints) -> Iterator[Member]:
    """Kernel ridge on the leading principal components, through a bounded number of landmarks (Nystrom).

    The landmarks are spread evenly over the rows as `order` lists them.
    """
    bands = view.whole()
    parts = Decomposition(bands.transform(view.values))
    variances = parts.eigenvalues[:_COMPONENTS]
    if not len(variances):
        return
    chosen = order[np.linspace(0, len(order) - 1, min(len(order), _LANDMARKS)).astype(int)]
    for whitening, rate in kernels:
        shares = variances / (variances + whitening * parts.eigenvalues.sum())
        scales = np.sqrt(rate * len(order) / 2 * shares / shares.sum())
        inputs = parts.basis[:, : len(scales)] * scales
        similarity = activations(inputs.T.copy(), True, inputs[chosen].copy(), np.full(len(chosen), -1.0))
        root = linalg.cholesky(similarity[:, chosen] + _JITTER * np.eye(len(chosen)), lower=True)
        mapped = linalg.solve_triangular(root, similarity, lower=True).T
        found = solve(Decomposition(mapped), _KERNEL_RIDGES)
        weights = linalg.solve_triangular(root, found.weights.T, lower=True, trans="T").T
        projection = parts.rows(np.eye(len(scales), len(parts.eigenvalues)) * scales[:, None])
        yield Member(
            Branch([*view.steps, bands], *projection), found._replace(weights=weights), inputs[chosen]
        )
