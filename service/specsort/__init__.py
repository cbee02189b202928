"""Store and classify spectra. Each name is imported on first use, so the command line starts at once."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from specsort.client import Client, ServiceError
    from specsort_drivers.formats import read, read_all
    from specsort_models.errors import SpecsortError
    from specsort_models.runtime import Classification, Model, load
    from specsort_models.spectra import Spectra
    from specsort_models.training import train

__all__ = [
    "Classification",
    "Client",
    "Model",
    "ServiceError",
    "SpecsortError",
    "Spectra",
    "load",
    "read",
    "read_all",
    "train",
]

_HOMES = {
    "Classification": "specsort_models.runtime",
    "Client": "specsort.client",
    "Model": "specsort_models.runtime",
    "ServiceError": "specsort.client",
    "SpecsortError": "specsort_models.errors",
    "Spectra": "specsort_models.spectra",
    "load": "specsort_models.runtime",
    "read": "specsort_drivers.formats",
    "read_all": "specsort_drivers.formats",
    "train": "specsort_models.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'specsort' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
