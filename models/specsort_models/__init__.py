"""Spectra, methods, training and the frozen runtime.

Every method is importable from here, and is loaded on first use, so that serving never imports scikit-learn.
"""

from typing import Any

from specsort_models.catalogue import METHODS, estimator
from specsort_models.compiling import cache

__all__ = sorted(METHODS)

cache.ensure_a_folder()


def __getattr__(name: str) -> Any:
    if name not in METHODS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return estimator(name)


def __dir__() -> list[str]:
    return __all__
