"""One simulated instrument of the demo, with the model that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specsort.acquisition.instrument import Host, Instrument
from specsort_models.spectra import Spectra


@dataclass(frozen=True)
class Bench:
    model: str
    recipe: str
    # Both get a folder of the bench's own, under the data folder.
    training_set: Callable[[Path], Spectra]
    instrument: Callable[[Host, Path], Instrument[Any]]
    # Whether the demo should call `scan` now and then, as an operator would.
    operated: bool = True
