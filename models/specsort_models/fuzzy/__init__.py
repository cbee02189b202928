"""The fuzzy clustering estimators."""
