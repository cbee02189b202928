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
_FOLDS = 10
# In times the usual one's: an odd one's gate score, and its squared distance from its original.
_ODD_SCORE, _ODD_PAIR = 10.0, 2.5
# Class distances past the usual one: to be doubted, and to be odd with an original and without one.
# The last two grow by a multiple of the usual distance: what a stiff method leaves differs by class.
_DOUBTED, _ODD_PAIRED, _ODD_KNOWN = 1.0, (1.5, 0.5), (2.5, 1.0)
_ODD_SPREADS = 3.0


def sound_pairs(home: Frozen, standards: Standards) -> Standards:
    assert standards.original is not None
    space = TrainingSpace(home.gate)
    found = standards.only(~_mismatched(standards.means, standards.original, space))
    if home.classes.conformity and len(found) > LEAST_STANDARDS:
        found = _without(found, _other_samples(home, found, space))
    _check_not_shuffled(standards, np.flatnonzero(np.isin(standards.names, found.names)), space)
    return found


def sound_references(home: Frozen, standards: Standards, class_means: Floats, level: float) -> Standards:
    space, source, own = TrainingSpace(home.gate), standards.means, standards.truth
    expected = class_means[own]

    def offset(rows: Ints) -> Standardisation:
        return from_references.mean_offset(home, space, source[rows], expected[rows], level)

    def outside(y: Floats, sound: Mask) -> tuple[Floats, Mask]:
        distances = home.answer(y).class_distance[own, np.arange(len(y))]
        return distances, distances - max(np.median(distances[sound]), 0) > home.fit.limits[own]

    core = _core(home.gate.corrected(source) - expected, space)
    scores = home.gate.limits[:2] @ home.gate.distances(offset(core).apply(source))
    odd = scores > max(_ODD_SCORE * np.median(scores), 1)
    if home.classes.conformity:
        odd |= _strays(source, core, offset, outside, _ODD_KNOWN)
    return _without(standards, odd)


def _other_samples(home: Frozen, standards: Standards, space: TrainingSpace) -> Mask:
    """Those that lie further from their class than their original does, and far from the original too."""
    source, original = standards.means, standards.original
    assert original is not None
    at_home = home.answer(original).class_distance
    # A method with its own test of fit has no bins.
    placed = home.fit.whitened if len(home.fit.centre) else np.transpose

    def plain(rows: Ints) -> Standardisation:
        return filtered(source[rows], original[rows], home.kept)

    def apart(y: Floats, sound: Mask) -> tuple[Floats, Mask]:
        distances = home.answer(y).class_distance[at_home.argmin(axis=0), np.arange(len(y))]
        squares = ((placed(y) - placed(original)) ** 2).sum(axis=0)
        return distances - at_home.min(axis=0), squares > _ODD_PAIR * np.median(squares[sound])

    return _strays(source, _core(source - original, space), plain, apart, _ODD_PAIRED)


def _core(gaps: Floats, space: TrainingSpace) -> Ints:
    """The standards whose gaps are most alike."""
    count = max(round(_CORE * len(gaps)), LEAST_STANDARDS)
    nearest = np.sort(_squares(space.weigh(gaps) @ gaps.T), axis=1)[:, :count].sum(axis=1)
    return np.argsort(nearest)[:count]


def _strays(
    source: Floats,
    core: Ints,
    method: Callable[[Ints], Standardisation],
    measure: Callable[[Floats, Mask], tuple[Floats, Mask]],
    margin: tuple[float, float],
) -> Mask:
    """Those that the core puts in doubt, and that all the undoubted ones then confirm as odd.

    `method` is too stiff to learn a substitute. From standardised spectra and those taken as sound,
    `measure` gives class distances, and which standards have further evidence against them.
    """

    def by_others(rows: Ints) -> Floats:
        y = method(rows).apply(source)
        for out in np.array_split(rows, min(len(rows), _FOLDS)):
            y[out] = method(np.setdiff1d(rows, out)).apply(source[out])
        return y

    distances, doubted = measure(by_others(core), np.ones(len(source), bool))
    doubted &= distances > np.median(distances) + _DOUBTED
    if not doubted.any():
        return doubted
    distances, odd = measure(by_others(np.flatnonzero(~doubted)), ~doubted)
    least, growth = margin
    reach = max(_ODD_SPREADS * distances[~doubted].std(ddof=1), least + growth * max(np.median(distances), 0))
    return np.asarray(doubted & odd & (distances > np.median(distances[~doubted]) + reach))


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
