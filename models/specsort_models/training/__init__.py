"""Fitting, validating and freezing recipes."""

from specsort_models.progress import Progress
from specsort_models.training.dataset import Dataset
from specsort_models.training.pipeline import Pipeline
from specsort_models.training.trainer import Training, fit, train
from specsort_models.training.validation import Validation, validate

__all__ = ["Dataset", "Pipeline", "Progress", "Training", "Validation", "fit", "train", "validate"]
