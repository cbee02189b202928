"""Regularised LDA at every ridge strength from one decomposition, each sample left out in closed form.

Ridge regression on class indicators spans the same directions as LDA with a ridge on its covariance
(optimal scoring). Scaling those directions by their held-out signal and noise turns them into log odds,
which different members can then average.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg

from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

_LEAST_EIGENVALUE = 1e-12
_LEAST_PROBABILITY = 1e-4
_LEAST_SIGNAL = 1e-3
# These bound the working memory.
_ROWS_PER_BLOCK, _SCORES_PER_PASS = 256, 1_000_000


def sample_blocks(groups: Ints) -> list[Ints]:
    """Each block lists the rows of some samples that have one number of replicates."""
    order, replicates, blocks = np.argsort(groups, kind="stable"), np.bincount(groups), []
    for size in np.unique(replicates[groups]):
        rows = order[replicates[groups[order]] == size].reshape(-1, size)
        blocks += np.array_split(rows, min(rows.size // _ROWS_PER_BLOCK + 1, len(rows)))
    return blocks


class Problem:
    """The classes and samples of the training spectra, which all members share."""

    def __init__(self, truth: Ints, groups: Ints) -> None:
        self.truth, self.groups = truth, np.unique(groups, return_inverse=True)[1]
        sizes, self.samples, self.blocks = (
            np.bincount(truth),
            int(self.groups.max()) + 1,
            sample_blocks(self.groups),
        )
        self.balance: Floats = 1 / (len(sizes) * sizes[truth])
        # One point per class, such that the spectra's targets are centred and have unit covariance.
        root = np.sqrt(sizes / len(truth))
        self.codes: Floats = linalg.null_space(root[None]) / root[:, None]
        self.targets: Floats = self.codes.T.take(truth, axis=1)
        # For each spectrum, the mean target of the other samples.
        sums = np.array([np.bincount(self.groups, target) for target in self.targets])
        self.others_mean: Floats = (-sums / np.maximum(len(truth) - np.bincount(self.groups), 1))[
            :, self.groups
        ]

    def losses(self, odds: Floats) -> Floats:
        """Each spectrum's share of the class-balanced log loss, from log odds (..., classes, n).

        The floor keeps one wrong label from deciding the search.
        """
        powers = odds - odds.max(axis=-2, keepdims=True)
        np.exp(powers, out=powers)
        right = powers[..., self.truth, np.arange(len(self.truth))] / powers.sum(axis=-2)
        losses: Floats = -np.log(right + _LEAST_PROBABILITY) * self.balance
        return losses

    def solve(self, parts: "Decomposition", ridges: Floats) -> "Solution":
        return parts.discriminant(self, ridges)

    def error(self, odds: Floats) -> float:
        return float(self.balance @ (odds.argmax(axis=0) != self.truth))


class Solution(NamedTuple):
    """Log odds or a quantity, `weights @ values + offset`, and each spectrum's without its sample."""

    weights: Floats
    offset: Floats
    held_out: Floats
    loss: float


class Decomposition:
    """Centred values as `basis * sqrt(eigenvalues)` times orthonormal rows, largest first."""

    def __init__(self, values: Floats) -> None:
        self.mean = values.mean(axis=0)
        centred = values - self.mean
        wide = len(values) < values.shape[1]
        eigenvalues, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        kept = np.flatnonzero(eigenvalues > _LEAST_EIGENVALUE * max(eigenvalues[-1], 1e-200))[::-1]
        self.eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
        scaled = vectors / (self.eigenvalues if wide else np.sqrt(self.eigenvalues))
        self.basis: Floats = vectors if wide else centred @ scaled
        # Their product maps centred values to the basis. Only a few combinations of it are ever needed.
        self._factors = [scaled.T, centred] if wide else [scaled.T]

    def rows(self, combinations: Floats) -> tuple[Floats, Floats]:
        """The weights and offset that map the values to `basis @ combinations.T`."""
        weights = reduce(np.matmul, self._factors, combinations)
        return weights, -weights @ self.mean

    def shrinkage(self, ridges: Floats) -> Floats:
        """(ridges, directions): what each ridge, a share of the total variance, leaves of each direction."""
        shares: Floats = self.eigenvalues / (self.eigenvalues + ridges[:, None] * self.eigenvalues.sum())
        return shares

    def discriminant(self, problem: Problem, ridges: Floats) -> Solution:
        """The best over `ridges`, which are shares of the total variance."""
        passes = min(
            len(ridges) * len(problem.truth) * len(problem.codes) // _SCORES_PER_PASS + 1, len(ridges)
        )
        found = (self._best_of(problem, some) for some in np.array_split(ridges, passes))
        return min(found, key=lambda discriminant: discriminant.loss)

    def _best_of(self, problem: Problem, ridges: Floats) -> Solution:
        targets, shrinkage, count = problem.targets, self.shrinkage(ridges), len(self.basis)
        full = targets @ self.basis
        coefficients = shrinkage[:, None] * full
        # All ridges in one product: the basis may be too large for the cache.
        fitted = (np.concatenate(coefficients) @ self.basis.T).reshape(len(ridges), *targets.shape)
        residuals = np.subtract(targets, fitted, out=fitted)
        errors = held_out_errors(self.basis, shrinkage, residuals, problem.blocks)
        held_out = np.subtract(targets - problem.others_mean, errors, out=errors)
        # Along the canonical directions, a held-out score is `signal * code` plus independent noise.
        explained, canonical = np.linalg.eigh(coefficients @ full.T / count)
        codes, explained = problem.codes @ canonical, explained.clip(_LEAST_EIGENVALUE)
        # Mean products of the scores with their targets, whose own mean square is 1, and with themselves.
        shared, squares = (
            (canonical * (held_out @ other.mT @ canonical)).sum(axis=1) / count
            for other in (targets, held_out)
        )
        # The directions were chosen on all samples, so each would flatter itself; they share one discount.
        discount = np.vecdot(shared, explained) / np.vecdot(explained, explained)
        # Leaving out a sample biases it against its class; a negative signal would learn from that.
        signal = explained * np.maximum(discount, _LEAST_SIGNAL)[:, None]
        noise = (squares - 2 * signal * shared + signal**2).clip(0) + 1e-12
        gains = codes * (signal / noise)[:, None]
        offsets = -0.5 * np.vecdot(gains, codes * signal[:, None])
        odds = gains @ canonical.mT @ held_out
        odds += offsets[:, :, None]
        losses = problem.losses(odds).sum(axis=1)
        best = int(losses.argmin())
        weights, offset = self.rows(gains[best] @ canonical[best].T @ coefficients[best])
        return Solution(weights, offset + offsets[best], odds[best].copy(), float(losses[best]))


def held_out_errors(basis: Floats, shrinkage: Floats, residuals: Floats, blocks: list[Ints]) -> Floats:
    """What the residuals (ridges, targets, n) would be, had each sample been left out.

    That is `(I - H)^-1` times a sample's residuals, H being its block of the hat matrix.
    """
    errors = np.empty_like(residuals)
    for rows in blocks:
        size, own = rows.shape[1], basis[rows]
        hat = np.stack([shrinkage @ (own * own[:, [i]]).reshape(rows.size, -1).T for i in range(size)], -1)
        slack = np.eye(size) * (1 + 1e-12) - 1 / len(basis) - hat.reshape(-1, *rows.shape, size)
        theirs = residuals.take(rows, axis=2).transpose(0, 2, 3, 1)
        solved = theirs / slack if size == 1 else np.linalg.solve(slack, theirs)
        errors[:, :, rows] = solved.transpose(0, 3, 1, 2)
    return errors
