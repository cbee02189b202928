"""Version 1 of the model file in today's terms. It had one output, and other names for some arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_OLD_NAMES = {
    "axis/": "settings/",
    "outputs/0/decision/": "settings/",
    "outputs/0/head/": "head/",
    "class_profiles/": "portrait/",
    "gate/fixed_scale.": "gate/fixed_strength.",
    "gate/scale_range.": "gate/strengths.",
    "gate/mean_range.": "gate/levels.",
}


def manifest_fields(old: dict[str, Any], features: int) -> dict[str, Any]:
    return old | {"outputs": [{"kind": "classes", "head": old["head"], "features": features}]}


def version1_array(name: str, read: Callable[[str], NDArray[Any]], classes: int) -> NDArray[Any]:
    if name.endswith("/temperatures.npy"):  # one served all pairs
        return np.full(
            (classes, classes), one if (one := read("settings/temperature.npy")).ndim == 0 else np.nan
        )
    return read(
        next((name.replace(new, old) for new, old in _OLD_NAMES.items() if name.startswith(new)), name)
    )
