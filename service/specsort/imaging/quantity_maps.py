"""The maps of a model's quantities: an ENVI image with a band for each, and a picture of each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from specsort.imaging import pictures
from specsort_drivers.specim.header import format_header
from specsort_models.runtime.kernels import Codes
from specsort_models.runtime.manifest import Quantity
from specsort_models.units import Floats


class QuantityMaps:
    """Takes a capture's lines in their order. For a model without quantities it writes nothing."""

    def __init__(self, quantities: Sequence[Quantity], stem: str, step: int) -> None:
        self._quantities, self._stem, self._step = quantities, stem, step
        self._lines = 0
        self._shown: list[Codes] = []

    def add(self, values: Mapping[str, Floats]) -> None:
        if not values:
            return
        bands = np.stack(list(values.values()), axis=1).astype("<f4")
        with Path(f"{self._stem}_quantities.img").open("ab") as image:
            image.write(bands.data)
        low, high = np.transpose([[each.low, each.high] for each in self._quantities])[..., None]
        self._shown.append(
            pictures.shades((bands[-self._lines % self._step :: self._step] - low) / (high - low))
        )
        self._lines += len(bands)

    def finish(self, notes: list[str], simulated: bool) -> None:
        if not self._shown:
            return
        shown = np.concatenate(self._shown)
        names = [f"{each.name} ({each.unit})" if each.unit else each.name for each in self._quantities]
        fields = {"file type": "ENVI Standard", "band names": names, "simulated": 1 if simulated else None}
        header = format_header((self._lines, *shown.shape[1:]), np.dtype("<f4"), fields)
        Path(f"{self._stem}_quantities.hdr").write_bytes(header)
        for band, (each, name) in enumerate(zip(self._quantities, names, strict=True)):
            # The number keeps apart names that differ only in what a file's name cannot hold.
            word = re.sub(r"\W+", "-", each.name)[:40]
            path = Path(f"{self._stem}_quantity{band + 1}_{word}.png")
            pictures.save_quantity_map(path, shown[:, band], name, (each.low, each.high), notes)
