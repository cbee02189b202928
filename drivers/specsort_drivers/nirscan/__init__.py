"""The TI DLP NIRscan Nano and InnoSpectra's modules, over USB or UART.

Bytes pass through `transports`, `framing`, `protocol` and `device`; `scan` and `absorbance` decode them.

The driver has met no real hardware. This is what each part was checked against:

- Column and factory Hadamard decoding, and the factory reference: four real `.dat` files of two TI units,
  within 1e-6 nm, 1 count and 2e-4 absorbance of the GUI's CSV.
- USB replies, and a slew of one section: a capture of a third TI unit, and its owner's wavelength list.
- InnoSpectra's `.dat`: one real file of GUI 3.9.4, within 1e-14 absorbance of its CSV. Its scan and
  reference have the same settings.
- CSV layouts: real files of TI's old and new GUI and of InnoSpectra's, and the axis of an NIR-S-G1
  rebuilt from its calibration.
- Requests and UART frames: example bytes from TI's firmware source and support forum. The firmware's hangs
  and limits are read from the source of version 2.1.0.
- Transports, faults and reconnecting: the firmware simulator, behind a pyusb backend, a pseudo-terminal and
  a stand-in for hidapi. Finding a replugged unit without udev: the real libusb, on umockdev.
- Classification: real scans of apple juice, milk and water, replayed over both transports. `pca-lda` and
  `auto`, trained on 16 drinks without those samples, find each one's class, also on two other units' axes;
  the apple juice is `ambiguous`. Each drink was measured on one day, so this is no accuracy figure.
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
