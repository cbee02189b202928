"""Standards that are not what they are said to be. A transfer would learn to let their like pass."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from specsort_models.errors import TransferError
from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.part import Ints
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.transfer import from_references
from specsort_models.transfer.pointwise import detail, filtered
from specsort_models.transfer.space import TrainingSpace
from specsort_models.transfer.standards import LEAST_STANDARDS, Standards
from specsort_models.units import Floats

Mask = NDArray[np.bool_]

# Squared distances of a pair, against the usual pair's: suspect if another original is nearer; and anyway.
_SUSPECT, _WRONG = 4.0, 100.0
_FEWEST_TO_TELL = 5
# The share of the standards that is taken to be sound.
_CORE = 0.6
# How far an odd one lies from the others: in their spreads of class distance, and in times their gate score.
_ODD_SPREADS, _ODD_SCORE = 3.0, 10.0


def sound_pairs(home: Frozen, standards: Standards) -> Standards:
    assert standards.original is not None
    space = TrainingSpace(home.gate)
    found = standards.only(~_mismatched(standards.means, standards.original, space))
    source, original = found.means, found.original
    assert original is not None
    if home.classes.conformity and len(found) > LEAST_STANDARDS:
        y = _plainly(source, source - original, space, lambda c: filtered(source[c], original[c], home.kept))
        at_home = home.answer(original).class_distance
        found = _without(found, _strays(home, y, at_home.argmin(axis=0), at_home.min(axis=0)))
    _check_not_shuffled(standards, np.flatnonzero(np.isin(standards.names, found.names)), space)
    return found


def sound_references(home: Frozen, standards: Standards, class_means: Floats, level: float) -> Standards:
    space, source, expected = TrainingSpace(home.gate), standards.means, class_means[standards.truth]
    y = _plainly(
        source,
        home.gate.corrected(source) - expected,
        space,
        lambda c: from_references.mean_offset(home, space, source[c], expected[c], level),
    )
    scores = home.gate.limits[:2] @ home.gate.distances(y)
    odd = scores > max(_ODD_SCORE * np.median(scores), 1)
    if home.classes.conformity:
        odd |= _strays(home, y, standards.truth, np.zeros(len(y)))
    return _without(standards, odd)


def _plainly(
    source: Floats, gaps: Floats, space: TrainingSpace, method: Callable[[Ints], Standardisation]
) -> Floats:
    """Standardised by those whose `gaps` are most alike, with a method too stiff to learn a substitute."""
    count = max(round(_CORE * len(source)), LEAST_STANDARDS)
    nearest = np.sort(_squares(space.weigh(gaps) @ gaps.T), axis=1)[:, :count].sum(axis=1)
    return method(np.argsort(nearest)[:count]).apply(source)


def _strays(home: Frozen, y: Floats, own: Ints, before: Floats) -> Mask:
    """Those that have left their class, where the others have not."""
    distances = home.answer(y).class_distance[own, np.arange(len(y))]
    gaps = distances - before
    usual = np.median(gaps)
    reach = max(_ODD_SPREADS * 1.5 * np.median(np.abs(gaps - usual)), 1)
    return np.asarray((gaps - usual > reach) & (distances - max(usual, 0) > home.fit.limits[own]))


def _without(standards: Standards, odd: Mask) -> Standards:
    if odd.any() and LEAST_STANDARDS < len(standards) < _FEWEST_TO_TELL:
        raise TransferError(
            f"The standards disagree, most of all {standards.names[odd.argmax()]}, and are too few to tell "
            "which is wrong. Nothing was changed. Check them, and measure more."
        )
    return standards.only(~odd) if (~odd).sum() >= LEAST_STANDARDS else standards


def _mismatched(source: Floats, target: Floats, space: TrainingSpace) -> Mask:
    """Pairs that are two samples, or of which one is a bad scan."""
    wrong = np.zeros(len(source), bool)
    for squares in _between(source - np.median(source - target, axis=0), target, space):
        own = squares.diagonal()
        usual = np.median(own) + 1e-6 * np.median(squares)
        wrong |= (own > _SUSPECT * np.maximum(squares.min(axis=1), usual)) | (own > _WRONG * usual)
    return np.asarray(
        wrong & (len(source) >= _FEWEST_TO_TELL) & (len(source) - wrong.sum() >= LEAST_STANDARDS)
    )


def _check_not_shuffled(standards: Standards, rows: Ints, space: TrainingSpace) -> None:
    """With most pairs wrong none stands out, and a transfer can learn to turn one class into another."""
    source, target, names = standards.means, standards.original, standards.names
    assert target is not None
    for squares in _between(source - (source - target).mean(axis=0), target, space):
        partners = linear_sum_assignment(squares[rows])[1]
        given, best = squares[rows, rows], squares[rows, partners]
        if given.sum() > _SUSPECT * best.sum() + 1e-6 * np.median(squares):
            worst = (given - best).argmax()
            raise TransferError(
                f"The standards' ids seem mixed up, so nothing was changed: {names[rows[worst]]} on the new "
                f"instrument looks like {names[partners[worst]]} on the first."
            )


def _between(source: Floats, target: Floats, space: TrainingSpace) -> list[Floats]:
    """Squared distances from each source to each target, in two views.

    The first shows faults; the second is swayed less by the instruments.
    """
    centre = target.mean(axis=0)
    both = np.vstack([source, target]) - centre
    views = space.weigh(both) @ both.T, detail(both, centre) @ detail(both, centre).T
    return [_squares(products)[: len(source), len(source) :] for products in views]


def _squares(products: Floats) -> Floats:
    lengths = products.diagonal()
    return np.asarray(np.maximum(lengths[:, None] + lengths - 2 * products, 0))
