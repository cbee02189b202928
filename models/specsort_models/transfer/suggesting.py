"""Which samples make the best standards."""

import numpy as np

from specsort_models.errors import DataError
from specsort_models.runtime.codes import Code
from specsort_models.runtime.frozen import Frozen
from specsort_models.spectra import Spectra
from specsort_models.transfer.standards import grouped, names_of
from specsort_models.units import Floats

_RIDGE = 0.1
_MOST_COMPARED = 2000


def suggest(frozen: Frozen, spectra: Spectra, y: Floats, count: int) -> list[str]:
    """Each next sample is the one that best predicts what the earlier ones leave open about all the others.

    Samples that the model does not know are passed over, since the most extreme are often faulty.
    """
    if count < 1:
        raise DataError(f"The number of standards must be at least 1, not {count}.")
    sound = frozen.answer(y).code < Code.FITS_NO_CLASS
    found = grouped(names_of(spectra)[0], np.where(sound[:, None], frozen.in_use(y), np.nan), limit=None)
    if not len(found):
        raise DataError(
            "The model knows none of these spectra. Standards are chosen among its training samples."
        )
    rows = np.arange(0, len(found), -(-len(found) // _MOST_COMPARED))
    means, home = found.means[rows], frozen.home
    parts = means @ home.gate.loadings.T, np.vstack([home.scores(means), home.answer(means).values]).T, means
    places = np.hstack(
        [_standardised(parts[0], each=True), _standardised(parts[1], each=True), _standardised(parts[2])]
    )
    covariance, chosen = places @ places.T + 1, list[int]()
    for _ in range(min(count, len(rows))):
        gains = (covariance**2).sum(axis=0) / (covariance.diagonal() + _RIDGE)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best]) / (covariance[best, best] + _RIDGE)
    return [found.names[row] for row in rows[chosen]]


def _standardised(columns: Floats, each: bool = False) -> Floats:
    """With a total variance of 1, which `each` shares out equally."""
    centred = columns - columns.mean(axis=0)
    if each:
        centred /= centred.std(axis=0) + 1e-300
    return np.asarray(centred / np.sqrt(centred.var(axis=0).sum() + 1e-300))
