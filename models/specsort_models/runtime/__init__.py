"""Loading and applying frozen models. Nothing here imports scikit-learn."""

from specsort_models.runtime.classification import Classification
from specsort_models.runtime.model import Model, load, loads

__all__ = ["Classification", "Model", "load", "loads"]
