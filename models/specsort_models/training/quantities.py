"""Checking reference values for training, and setting a quantity's interval from out-of-fold errors."""

import math

import numpy as np
from scipy.special import stdtrit

from specsort_models.errors import DataError, LimitError
from specsort_models.runtime.outputs import Interval
from specsort_models.runtime.part import Ints
from specsort_models.spectra import MAX_QUANTITIES, Spectra
from specsort_models.units import Floats

LEAST_SAMPLES = 10
_LEVEL = 0.95
# With this many samples, the errors' own quantile counts as much as Student's t.
_SAMPLES_FOR_QUANTILE = 40
# Standard errors by which the errors must grow or shrink along the range before the margin follows.
_EVIDENCE = 2.0
_NARROWEST = 0.25


def reference_values(spectra: Spectra) -> dict[str, Floats]:
    """A spectrum without a value takes that of the other scans of its sample id, where they agree."""
    if len(spectra.quantities) > MAX_QUANTITIES:
        raise LimitError(f"There are {len(spectra.quantities)} quantities; the limit is {MAX_QUANTITIES}.")
    if spectra.samples is None:
        return spectra.quantities
    ids, sample = np.unique(spectra.samples, return_inverse=True)
    completed = {}
    for name, values in spectra.quantities.items():
        low, high = np.full((2, len(ids)), np.nan)
        np.fmin.at(low, sample, values)
        np.fmax.at(high, sample, values)
        shared = np.where((low == high) & (ids != ""), low, np.nan)
        completed[name] = np.where(np.isnan(values), shared[sample], values)
    return completed


def check_enough(name: str, values: Floats, groups: Ints) -> None:
    known = np.isfinite(values)
    if (samples := len(np.unique(groups[known]))) < LEAST_SAMPLES:
        raise DataError(
            f"A quantity needs reference values for at least {LEAST_SAMPLES} samples, but {name} has "
            f"{samples}. Replicates and copies count as one."
        )
    if np.ptp(values[known]) == 0:
        raise DataError(
            f"Every reference value of {name} is {values[known][0]:g}, so there is nothing to learn."
        )


def fit_interval(predicted: Floats, reference: Floats, groups: Ints) -> Interval:
    """From out-of-fold predictions. Each sample counts once, however often it was scanned."""
    trained = np.array([np.nanmin(reference), np.nanmax(reference)])
    usable = np.isfinite(predicted) & np.isfinite(reference)
    predicted, errors = predicted[usable], (predicted - reference)[usable]
    _, sample, scans = np.unique(groups[usable], return_inverse=True, return_counts=True)
    weights, place = 1 / (len(scans) * scans[sample]), (predicted - trained[0]) / (np.ptp(trained) or 1)
    shape = _shape(place.clip(0, 1), np.abs(errors), weights, len(scans))
    margin = _margin(np.abs(errors) / np.interp(place, [0, 1], shape), weights, len(scans))
    scatter = errors - (np.bincount(sample, errors) / scans)[sample]
    repeatability = math.sqrt(scatter @ scatter / max(len(errors) - len(scans), 1))
    trained[1] += 1e-9 * (abs(trained[1]) or 1) * (trained[0] == trained[1])  # a fold may hold one level
    return Interval(trained, np.maximum(margin * shape, 1e-9 * np.ptp(trained)), repeatability)


def _shape(place: Floats, sizes: Floats, weights: Floats, samples: int) -> Floats:
    """The errors' size at the two ends of the range, against their usual one."""
    sizes = np.minimum(sizes, 6 * np.median(sizes))  # so that one wrong reference value tilts nothing
    usual, middle = weights @ sizes, weights @ place
    if usual == 0 or (spread := weights @ (place - middle) ** 2) == 0:
        return np.ones(2)
    slope = weights @ ((place - middle) * sizes) / spread
    doubt = (
        weights @ ((place - middle) * (sizes - usual - slope * (place - middle))) ** 2 / spread**2 / samples
    )
    slope = slope * np.maximum(1 - _EVIDENCE**2 * doubt / (slope**2 or 1), 0)
    return np.asarray(np.maximum(1 + slope / usual * (np.array([0, 1]) - middle), _NARROWEST))


def _margin(sizes: Floats, weights: Floats, samples: int) -> float:
    """The quantile assumes no distribution, but is unsteady with few samples, where Student's t helps."""
    student = stdtrit(samples, (1 + _LEVEL) / 2) * math.sqrt(weights @ sizes**2)
    order = np.argsort(sizes)
    quantile = np.interp(_LEVEL * (samples + 1) / samples, weights[order].cumsum(), sizes[order])
    return float(quantile + (student - quantile) / (1 + (samples / _SAMPLES_FOR_QUANTILE) ** 2))
