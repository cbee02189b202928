"""NIRscan units in the service: on USB or a UART, or through their GUI's folder."""

from specsort.acquisition.nirscan.folder import NirscanFolder
from specsort.acquisition.nirscan.instrument import Nirscan

__all__ = ["Nirscan", "NirscanFolder"]
