"""What a user should know before trusting a model."""

from specsort_models.diagnostics.diagnosis import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
