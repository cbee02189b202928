"""A NIRscan's firmware at byte level, behind a pyusb backend or (`uart.PseudoTerminal`) a pseudo-terminal."""

from specsort_drivers.simulators.nirscan.faults import ScanFault, WireFault
from specsort_drivers.simulators.nirscan.firmware import Firmware
from specsort_drivers.simulators.nirscan.tea import TeaSimulator
from specsort_drivers.simulators.nirscan.usb import UsbBackend

__all__ = ["Firmware", "ScanFault", "TeaSimulator", "UsbBackend", "WireFault"]
