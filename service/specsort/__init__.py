"""Store and classify spectra. Each name is imported on first use, so the command line starts at once."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from specsort.client import Client as Client
    from specsort.client import ServiceError as ServiceError
    from specsort.lab.claims import check_claim as check_claim
    from specsort.records import Result as Result
    from specsort_drivers.formats import read as read
    from specsort_drivers.formats import read_all as read_all
    from specsort_models.errors import OutlierWarning as OutlierWarning
    from specsort_models.errors import SpecsortError as SpecsortError
    from specsort_models.model import Model as Model
    from specsort_models.model import load as load
    from specsort_models.results import Answer as Answer
    from specsort_models.runtime.classification import Classification as Classification
    from specsort_models.spectra import Spectra as Spectra
    from specsort_models.training import train as train

_HOMES = {
    "Answer": "specsort_models.results",
    "Classification": "specsort_models.runtime.classification",
    "Client": "specsort.client",
    "Model": "specsort_models.model",
    "OutlierWarning": "specsort_models.errors",
    "Result": "specsort.records",
    "ServiceError": "specsort.client",
    "SpecsortError": "specsort_models.errors",
    "Spectra": "specsort_models.spectra",
    "check_claim": "specsort.lab.claims",
    "load": "specsort_models.model",
    "read": "specsort_drivers.formats",
    "read_all": "specsort_drivers.formats",
    "train": "specsort_models.training",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'specsort' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
