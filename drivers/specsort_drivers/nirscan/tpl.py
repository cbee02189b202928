"""The TPL images in which the firmware serialises scans, configurations and calibration."""

import struct
from typing import Any

from specsort_models.errors import IncompleteFileError, ReadError

MAGIC = b"tpl\0"


class Image:
    """One kind of image: a fixed header that names the layout, then values packed without alignment."""

    def __init__(self, layout: str, counts: tuple[int, ...], fields: str) -> None:
        self._values = struct.Struct(f"<{fields}")
        description = struct.pack(f"<{len(layout) + 1}s{len(counts)}I", layout.encode(), *counts)
        self.size = len(MAGIC) + 4 + len(description) + self._values.size
        self.header = MAGIC + struct.pack("<I", self.size) + description

    def pack(self, *values: object) -> bytes:
        return self.header + self._values.pack(*values)

    def unpack(self, data: bytes) -> tuple[Any, ...]:
        if not self.header.startswith(data[: len(self.header)]):
            raise ReadError("The data are not laid out as a NIRscan writes them; they may be damaged.")
        if len(data) < self.size:
            raise IncompleteFileError("The NIRscan data end early.")
        return self._values.unpack_from(data, len(self.header))


def text(field: bytes) -> str:
    """A fixed-size string; what follows its NUL is junk."""
    return field.partition(b"\0")[0].decode("latin-1").strip()


ADC_SLOTS = 864
SECTION_SLOTS = 5
_SCAN_HEAD = "I20s7shhHHI3d3d8sHBBB"
_PLAIN_CONFIGURATION = "BH8s40sHHBHH"
_ADC = f"{4 * ADC_SLOTS}s"

PLAIN_SCAN = Image(
    "S(uc#cccccccjjvvu$(f#f#)c#vccccvc#c#vvcvvi#)",
    (20, 3, 3, 8, 8, 40, ADC_SLOTS),
    _SCAN_HEAD + _PLAIN_CONFIGURATION + _ADC,
)
PLAIN_CONFIGURATION = Image("S(cvc#c#vvcvv)", (8, 40), _PLAIN_CONFIGURATION)
SLEW_SCAN_HEAD = Image("S(uc#cccccccjjvvu$(f#f#)c#vccc)", (20, 3, 3, 8), _SCAN_HEAD)
SLEW_CONFIGURATION_HEAD = Image("S(cvc#c#vc)", (8, 40), "BH8s40sHB")
SLEW_SECTIONS = Image("S(ccvvvv)#", (SECTION_SLOTS,), "BBHHHH" * SECTION_SLOTS)
ADC_VALUES = Image("i#", (ADC_SLOTS,), _ADC)
CALIBRATION = Image("S(f#f#)", (3, 3), "3d3d")
REFERENCE_MATRIX = Image("S(c#f#v##)", (19, 50, 19, 50), "19B50d950H")
