"""Spectra, methods, training and the frozen runtime."""
