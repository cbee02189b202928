"""One linear path from a spectrum to features. A model is the sum of its branches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from specsort_models.units import Floats


class Branch(NamedTuple):
    """Adds `weights @ steps(spectrum) + offset` to the features from number `first` on."""

    steps: Sequence[Any]
    weights: Floats
    offset: Floats
    first: int = 0
