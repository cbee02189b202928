"""The members of `auto`'s ensemble: ridge solutions on the spectra, and on a Gaussian kernel."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from specsort_models.auto.ridge import Decomposition, Solution
from specsort_models.auto.views import Bands, View
from specsort_models.fitting.branch import Branch
from specsort_models.fitting.replicates import evenly
from specsort_models.runtime.heads.hidden import activations
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Weaker ridges give kernel coefficients that cancel beyond what a camera's float32 can hold.
_KERNEL_RIDGES = np.logspace(0, -6, 13)
_JITTER = 1e-6
_COMPONENTS = 40
LANDMARKS = 400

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


class Components(NamedTuple):
    """A view's leading principal components: what kernel members start from.

    `branch` gives the `scores` (n, k), whose columns have unit length. `shares` are of the whole variance.
    """

    branch: Branch
    scores: Floats
    shares: Floats


def linear_members(view: View, solve: Solver, ridges: Floats) -> tuple[list[Member], Components | None]:
    """A member for each selection of the view, and the components of the first if the plan is radial."""
    members: list[Member] = []
    components = None
    for bands in view.selections():
        parts = Decomposition(bands.transform(view.values))
        if view.plan.radial and not members and len(parts.eigenvalues):
            components = _components(view, bands, parts)
        found = solve(parts, ridges)
        members.append(Member(Branch(view.steps, bands.pull_back(found.weights), found.offset), found))
    return members, components


def _components(view: View, bands: Bands, parts: Decomposition) -> Components:
    shares = parts.eigenvalues[:_COMPONENTS] / parts.eigenvalues.sum()
    rows, offset = parts.rows(np.eye(len(shares), len(parts.eigenvalues)))
    branch = Branch(view.steps, bands.pull_back(rows), offset)
    return Components(branch, parts.basis[:, : len(shares)].copy(), shares)


def kernel_member(
    components: Components, solve: Solver, kernel: Kernel, order: Ints, landmarks: int = LANDMARKS
) -> Member:
    """Kernel ridge through so many `landmarks` (Nystrom), spread evenly over the rows in `order`."""
    chosen, shares = evenly(order, landmarks), components.shares / (components.shares + kernel.whitening)
    scales = np.sqrt(kernel.rate * len(order) / 2 * shares / shares.sum())
    inputs = components.scores * scales
    similarity = activations(inputs.T.copy(), True, inputs[chosen], np.full(len(chosen), -1.0))
    root = np.linalg.cholesky(similarity[:, chosen] + _JITTER * np.eye(len(chosen)))
    # Multiplying by the inverse is several times as fast as solving, and the jitter keeps it accurate.
    inverse = lapack.dtrtri(root, lower=True)[0]
    found = solve(Decomposition(similarity.T @ inverse.T), _KERNEL_RIDGES)
    steps, rows, offset, _ = components.branch
    branch = Branch(steps, rows * scales[:, None], offset * scales)
    return Member(branch, found._replace(weights=found.weights @ inverse), inputs[chosen])
