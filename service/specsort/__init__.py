"""Store and classify spectra."""
