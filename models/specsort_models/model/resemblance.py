"""Telling spectra that are a little off, as another instrument's are, from those of another material."""

import numpy as np
from numpy.typing import NDArray

from specsort_models.model.model import Model
from specsort_models.runtime.gate import Gate
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

_LEAST_CORRELATION = 0.9


def class_shapes(gate: Gate) -> Floats:
    """(classes, points): each class's mean spectrum, as the gate corrects it."""
    return gate.centre + gate.means @ gate.loadings


def resembles_training(model: Model, spectra: Spectra) -> NDArray[np.bool_]:
    """(n,) which have the overall shape of some class. A close relative of a class has it too."""
    y, shapes = model.frozen.in_use(model.align(spectra)), class_shapes(model.frozen.gate)
    with np.errstate(all="ignore"):
        return np.asarray((_standardised(y) @ _standardised(shapes).T).max(axis=1) > _LEAST_CORRELATION)


def _standardised(y: Floats) -> Floats:
    centred = y - y.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True))
