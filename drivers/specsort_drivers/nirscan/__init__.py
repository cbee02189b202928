"""The TI DLP NIRscan Nano and InnoSpectra's modules, over USB or UART.

Bytes pass through `transports`, `framing`, `protocol` and `device`; `scan` and `absorbance` decode them.
"""

from specsort_drivers.nirscan.configuration import Section
from specsort_drivers.nirscan.connection import connect, find_transports, identify
from specsort_drivers.nirscan.device import Device
from specsort_drivers.nirscan.measurement import Measurement, measure
from specsort_drivers.nirscan.reference import WhiteReference
from specsort_drivers.nirscan.settings import Settings

__all__ = [
    "Device",
    "Measurement",
    "Section",
    "Settings",
    "WhiteReference",
    "connect",
    "find_transports",
    "identify",
    "measure",
]
