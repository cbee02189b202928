"""Data sets: labelled spectra to train on."""

from specsort.datasets.material import Added, Source, add_spectra, withdraw

__all__ = ["Added", "Source", "add_spectra", "withdraw"]
