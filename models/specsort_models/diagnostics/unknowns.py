"""Why test spectra are unknown: another instrument or season, or another material."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from specsort_models.model import Model
from specsort_models.model.resemblance import class_shapes, resembles_training
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

_FEWEST_SAMPLES = 5
# Of a model's own kind of spectra, up to about this share is unknown.
_USUAL_UNKNOWN = 0.05


def cause_of_unknowns(model: Model, spectra: Spectra, groups: Ints, truth: Ints | None) -> str | None:
    """Of spectra that are said to be the model's own material. None if few are unknown, or no cause shows.

    They are on the model's axis, with its names for quantities. `truth` holds their classes, if known.
    """
    result = model.classify(spectra)
    usable = np.flatnonzero(result.verdict != "bad_scan")
    # One spectrum of each sample, since replicates are no further evidence.
    rows = usable[np.unique(groups[usable], return_index=True)[1]]
    unknown = result.verdict[rows] == "unknown"
    if not _too_many(model, unknown[_in_range(model, spectra)[rows]]):
        return None
    spectra, truth = spectra[rows], None if truth is None else truth[rows]
    share = f"{(result.verdict == 'unknown').mean():.0%} of the spectra were rejected as unknown"
    if resembles_training(model, spectra[unknown]).mean() < 0.5:
        return f"{share}, and most of those look like another material. Check the files, labels and units."
    classes = np.maximum(result.nearest_index[rows], 0) if truth is None else truth
    used = model.frozen.in_use(spectra.y)
    mended = _classify_in_use(model, _without_common_difference(model, used, classes))
    before, after, still = result.gate_score[rows], mended.gate_score, mended.verdict == "unknown"
    helps = still.sum() <= unknown.sum() / 2 or np.median(after) < np.median(before) / 2
    # An instrument changes every class, and a substitute only the one that it stands in for.
    changed = unknown | (np.abs(model.frozen.gate.scales(used) - 1) > 0.25)
    helps_all = helps and all(_by_class((after < 0.9 * before) | (changed & ~still), classes))
    struck = _by_class(unknown, classes) if truth is not None else []
    if not helps_all and not (len(struck) > 1 and np.mean(struck) >= 0.75):
        return None
    if _follows_the_truth(mended, spectra, truth):
        return (
            f"{share}, yet they differ among themselves as they should. The likely cause is another "
            "instrument, season or preparation, so more samples like the training set will not help. "
            "Measure about ten known samples as these were, and move the model with `specsort transfer`."
        )
    return (
        f"{share}, and differ from the training spectra in one way. These data cannot tell a similar "
        "material from a change in measuring. Test genuine samples that span the model's classes or range."
    )


def _in_range(model: Model, spectra: Spectra) -> NDArray[np.bool_]:
    """Beyond a quantity's trained range, unknown is the right answer."""
    outside = np.zeros(len(spectra), bool)
    for quantity in model.manifest.quantities:
        reference = spectra.quantities.get(quantity.name, np.nan)
        outside |= (reference < quantity.low) | (reference > quantity.high)
    return ~outside


def _too_many(model: Model, unknown: NDArray[np.bool_]) -> bool:
    if len(unknown) < _FEWEST_SAMPLES:
        return False
    usual = max(_USUAL_UNKNOWN, model.manifest.validation.share_unknown if model.manifest.validation else 0)
    return bool(unknown.mean() >= usual + 0.1 and bdtrc(unknown.sum() - 1, len(unknown), usual) < 0.01)


def _by_class(holds: NDArray[np.bool_], classes: Ints) -> list[bool]:
    """For each class with three samples or more, whether it holds for half of them."""
    return [holds[classes == c].mean() >= 0.5 for c in np.flatnonzero(np.bincount(classes) >= 3)]


def _classify_in_use(model: Model, used: Floats) -> Classification:
    """Of spectra on the points in use, which a moved model has standardised already."""
    home = model.frozen.home
    return Classification(
        model.classes, home.answer(used), home.classes.conformity, False, None, home.quantities
    )


def _without_common_difference(model: Model, used: Floats, classes: Ints) -> Floats:
    """The spectra less their median difference from training in shape, scale and baseline."""
    gate = model.frozen.gate
    scales, baselines = gate.scales(used), used.mean(axis=1)
    shapes = gate.corrected(used)
    shapes -= np.median(shapes - class_shapes(gate)[classes], axis=0)
    baselines += gate.mean_range.mean() - np.median(baselines)
    return np.asarray(shapes * (scales / np.median(scales))[:, None] + baselines[:, None])


def _follows_the_truth(mended: Classification, spectra: Spectra, truth: Ints | None) -> bool:
    """Whether the samples differ among themselves as their classes or reference values say."""
    if truth is not None and len(np.unique(truth)) > 1:
        chance = (np.bincount(truth) ** 2).sum() / len(truth) ** 2
        if bdtrc((mended.nearest_index == truth).sum() - 1, len(truth), chance) < 0.02:
            return True
    for output, values in zip(mended.outputs, mended.answers.values, strict=True):
        reference = spectra.quantities.get(output.name, np.full(len(values), np.nan))
        known = np.isfinite(reference) & np.isfinite(values)
        if known.sum() >= _FEWEST_SAMPLES and np.ptp(reference[known]) and np.ptp(values[known]):
            correlation = np.corrcoef(reference[known], values[known])[0, 1]
            if correlation > max(0.5, np.tanh(2 / np.sqrt(known.sum() - 3))):
                return True
    return False
