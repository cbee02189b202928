"""What a model says about each pixel of some lines."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from specsort_models.compiling.jit import kernel
from specsort_models.runtime.classification import Classification, Words
from specsort_models.runtime.codes import Code
from specsort_models.runtime.kernels import Codes
from specsort_models.runtime.legend import BACKGROUND, FLAGS
from specsort_models.units import Floats


class PixelMap:
    """Every array starts with (lines, columns).

    Attributes:
        codes: each pixel's colour, as an index into `legend`. 0 is the background.
        classes: the names of the last axis of `membership`.
    """

    def __init__(self, codes: Codes, legend: Sequence[str], pixels: Classification) -> None:
        self.codes, self.legend, self.classes, self._pixels = codes, legend, pixels.classes, pixels

    @property
    def verdict(self) -> Words:
        """As for a point spectrum, or `background`. A saturated or dead pixel is a `bad_scan`."""
        return np.where(self.codes == 0, BACKGROUND, self._pixels.verdict.reshape(self.codes.shape))

    @property
    def label(self) -> Words:
        return np.where(self.codes == 0, np.array(None), self._pixels.label.reshape(self.codes.shape))

    @property
    def nearest(self) -> Words:
        return self._pixels.nearest.reshape(self.codes.shape)

    @property
    def nearest_index(self) -> NDArray[np.int32]:
        return self._pixels.nearest_index.reshape(self.codes.shape)

    @property
    def confidence(self) -> Floats:
        return self._pixels.confidence.reshape(self.codes.shape)

    @property
    def gate_score(self) -> Floats:
        return self._pixels.gate_score.reshape(self.codes.shape)

    @property
    def membership(self) -> Floats:
        return self._pixels.membership.reshape(*self.codes.shape, len(self.classes))

    @property
    def conformity(self) -> Floats | None:
        values = self._pixels.conformity
        return None if values is None else values.reshape(*self.codes.shape, len(self.classes))

    @property
    def quantities(self) -> dict[str, Floats]:
        """Each quantity's values, which are NaN for the background and for a pixel flagged but as ambiguous.

        A single pixel has no interval: the model's were measured on its training spectra.
        """
        shown = (self.codes > 0) & (self.codes <= len(self.legend) - len(FLAGS))
        return {
            output.name: np.where(shown, values.reshape(shown.shape), np.nan)
            for output, values in zip(self._pixels.outputs, self._pixels.answers.values, strict=True)
        }

    @property
    def typicality(self) -> Floats | None:
        values = self._pixels.typicality
        return None if values is None else values.reshape(*self.codes.shape, len(self.classes))

    @property
    def noise(self) -> Floats | None:
        values = self._pixels.noise
        return None if values is None else values.reshape(self.codes.shape)


@kernel
def paint(
    verdicts: Codes,
    nearest: NDArray[np.int32],
    saturated: NDArray[np.bool_],
    dim: NDArray[np.bool_],
    colours: Codes,
    gated: bool,
) -> Codes:
    """`colours` holds the code of each class, then those of FLAGS."""
    ambiguous, unknown, too_bright, dead = colours[-4], colours[-3], colours[-2], colours[-1]
    codes = np.empty(len(verdicts), np.uint8)
    for pixel in range(len(codes)):
        verdict = verdicts[pixel]
        code = colours[max(nearest[pixel], 0)]
        code = ambiguous if gated & (code != 0) & (verdict > Code.CLASSIFIED.value) else code
        code = unknown if (nearest[pixel] < 0) | (gated & (verdict >= Code.FITS_NO_CLASS.value)) else code
        code = dead if verdict >= Code.FLAT.value else code
        code = np.uint8(0) if dim[pixel] else code
        codes[pixel] = too_bright if saturated[pixel] else code
    return codes
