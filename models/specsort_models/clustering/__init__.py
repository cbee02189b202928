"""Clustering a batch of spectra together."""
