"""A trained model, its file and its answers. Nothing from here down imports scikit-learn."""

from specsort_models.model.analysis import analyse
from specsort_models.model.model import Model, load, loads

__all__ = ["Model", "analyse", "load", "loads"]
