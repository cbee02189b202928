"""One transfer, from a user's standards to the moved arithmetic and its record."""

from dataclasses import dataclass, replace

import numpy as np

from specsort_models.errors import AxisError
from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.manifest import Effect, Manifest, Transfer
from specsort_models.spectra import Spectra, describe_axis
from specsort_models.transfer import from_pairs, from_references
from specsort_models.transfer.blending import Fit
from specsort_models.transfer.effects import judged
from specsort_models.transfer.screening import sound_pairs, sound_references
from specsort_models.transfer.standards import Standards, check_alike, check_references, known, paired
from specsort_models.transfer.tolerances import widened
from specsort_models.units import Floats, XUnit, convert_x

_LEAST_COVERED = 0.8


@dataclass(frozen=True)
class Moved:
    frozen: Frozen
    standards: Standards
    methods: dict[str, float]
    before: Effect
    after: Effect

    def manifest(self, parent: Manifest, sha256: str, simulated: bool) -> Manifest:
        transfer = Transfer(
            parent=sha256,
            standards=self.standards.names,
            left_out=self.standards.left_out,
            paired=self.standards.original is not None,
            methods=self.methods,
            before=self.before,
            after=self.after,
        )
        return parent.model_copy(update={"transfer": transfer, "simulated": parent.simulated or simulated})


def covered_by(spectra: Spectra, x: Floats, unit: XUnit | None, paired: bool) -> slice:
    """The points of x that the new instrument must measure. Pairs make up for short ends."""
    ends = np.sort(convert_x(spectra.x[[0, -1]], spectra.x_unit, unit))
    first, stop = int(np.searchsorted(x, ends[0])), int(np.searchsorted(x, ends[1], "right"))
    if not paired or (first <= 1 and stop >= len(x) - 1):
        return slice(0, len(x))
    if stop - first < _LEAST_COVERED * len(x):
        raise AxisError(
            f"The standards cover {describe_axis(spectra.x, spectra.x_unit)}, but the model uses "
            f"{describe_axis(x, unit)}, and a transfer needs {_LEAST_COVERED:.0%} of that. State "
            "the units of both, or train again with a Crop to the range that they share."
        )
    return slice(first, stop)


def by_pairs(
    manifest: Manifest,
    parent: Frozen,
    new: Spectra,
    y: Floats,
    first: Spectra,
    original: Floats,
    covered: slice,
) -> Moved:
    """`y` is `new` on the points in use, and `original` is `first` on the model's axis."""
    home = parent.home
    with np.errstate(all="ignore"):
        standards = sound_pairs(home, paired(new, y, first, parent.in_use(original)))
        fit = from_pairs.fit(home, standards)
        whole = replace(fit.standardisation, covered=np.array([covered.start, covered.stop]))
        return _moved(manifest, parent, standards, fit._replace(standardisation=whole), covered)


def by_references(
    manifest: Manifest, parent: Frozen, new: Spectra, y: Floats, class_means: Floats, training: Floats
) -> Moved:
    home, level = parent.home, float(training.mean())
    with np.errstate(all="ignore"):
        standards = sound_references(home, known(new, y, manifest), class_means, level)
        check_alike(standards.means, class_means[standards.truth], "the training spectra")
        check_references(standards, manifest)
        fit = from_references.fit(home, standards, class_means, level)
        return _moved(manifest, parent, standards, fit, parent.covered)


def _moved(manifest: Manifest, parent: Frozen, standards: Standards, fit: Fit, covered: slice) -> Moved:
    wide = widened(parent.home, standards, fit)
    unusable = covered.start > parent.covered.start or covered.stop < parent.covered.stop
    before, after = judged(manifest, parent, wide, standards, fit, unusable)
    return Moved(wide.standardised_by(fit.standardisation), standards, fit.methods, before, after)
