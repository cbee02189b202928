"""Retention: a rule that moves old originals, spectra and recordings into archive files, or drops them."""
