"""How far measured shares can be trusted. Replicates are not independent, so samples set the width."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

_Z = 1.96


class Recalls(NamedTuple):
    """For each class: its spectra, its samples, the share of its spectra nearest to it, a 95% interval."""

    spectra: Ints
    samples: Ints
    share: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, classes: int, truth: Ints, nearest: Ints, groups: Ints) -> "Recalls":
        """A class without spectra has NaN shares."""
        spectra = np.bincount(truth, minlength=classes)
        samples = samples_per_class(truth, groups, classes)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = np.bincount(truth, nearest == truth, classes) / spectra
            return cls(spectra, samples, share, *wilson(share, samples))

    def balanced_margin(self) -> float:
        """Half the width of a 95% interval for the mean of the shares."""
        halves = ((self.high - self.low) / 2)[self.spectra > 0]
        return float(np.linalg.norm(halves)) / len(halves)


def samples_per_class(truth: Ints, groups: Ints, classes: int = 0) -> Ints:
    """For at least so many `classes`. A sample with several labels counts for each."""
    span = groups.max(initial=0) + 1
    return np.bincount(np.unique(truth * span + groups) // span, minlength=classes)


def sample_credits(right: ArrayLike, truth: Ints, groups: Ints) -> Floats:
    """What each sample adds to the balanced accuracy, given how often each spectrum was named right."""
    sizes = np.bincount(truth)
    return np.bincount(groups, np.asarray(right) / (len(sizes) * sizes[truth])).astype(np.float64)


def trails(credits: Floats, leader: Floats, standard_errors: float) -> bool:
    """Whether the leader's lead exceeds so many standard errors, paired by sample."""
    lead = leader - credits
    return bool(lead.sum() > standard_errors * np.sqrt(len(lead)) * lead.std(ddof=1) + 1e-12)


def wilson(share: ArrayLike, count: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a share of `count` trials."""
    p, pull = np.asarray(share, float), _Z**2 / np.asarray(count, float)
    half = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
    return np.maximum(p + pull / 2 - half, 0) / (1 + pull), np.minimum((p + pull / 2 + half) / (1 + pull), 1)
