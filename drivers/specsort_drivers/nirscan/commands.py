"""Every command that specsort can send.

The firmware erases or overwrites a unit's calibration without asking, and some of those commands are one
digit from harmless ones. So a request can be built only from a member of this enumeration.
"""

import struct
from enum import Enum, IntEnum

READ = 0xC0
WRITE = 0x40


class Command(Enum):
    """Direction, group, code, and the struct formats of the arguments and of the reply's first fields."""

    SELECT_FILE = READ, 0x00, 0x2D, "B", ""
    NEXT_CHUNK = READ, 0x00, 0x2E, "", ""
    POWER_DLPC_AND_LAMP = WRITE, 0x01, 0x05, "BB", ""
    VERSIONS = READ, 0x02, 0x16, "", "I"
    START_SCAN = WRITE, 0x02, 0x18, "B", ""
    APPLY_PLAIN_CONFIGURATION = WRITE, 0x02, 0x1E, "91s", "i"
    APPLY_SLEW_CONFIGURATION = WRITE, 0x02, 0x1E, "155s", "i"
    CONFIGURATION = READ, 0x02, 0x20, "B", "I"
    CONFIGURATION_COUNT = READ, 0x02, 0x22, "", "B"
    ACTIVE_CONFIGURATION = READ, 0x02, 0x23, "", "B"
    ACTIVATE_CONFIGURATION = WRITE, 0x02, 0x24, "B", "i"
    SCAN_SWITCHES_LAMP = WRITE, 0x02, 0x25, "B", ""
    CALIBRATION = READ, 0x02, 0x2A, "", "72s"
    SET_REPEATS = WRITE, 0x02, 0x2E, "H", ""
    SERIAL_NUMBER = READ, 0x02, 0x33, "", ""
    ESTIMATED_SCAN_TIME = READ, 0x02, 0x37, "", "I"
    TI_MODEL = READ, 0x02, 0x3C, "", ""
    TEMPERATURES = READ, 0x03, 0x00, "", "i"
    HUMIDITY = READ, 0x03, 0x02, "", "i"
    BATTERY = READ, 0x03, 0x0A, "", "I"
    ALLOW_HIBERNATION = WRITE, 0x03, 0x0E, "B", ""
    INNOSPECTRA_MODEL = READ, 0x03, 0xFD, "", ""
    STATUS = READ, 0x04, 0x03, "", "I"
    ERRORS = READ, 0x04, 0x04, "", "IB"
    CLEAR_ERRORS = WRITE, 0x04, 0x05, "", ""
    SET_GAIN = WRITE, 0x04, 0x0C, "BB", ""

    def __init__(self, flags: int, group: int, code: int, arguments: str, reply: str) -> None:
        self.flags = flags
        self.address = bytes([code, group])
        self.arguments = struct.Struct(f"<{arguments}")
        self.reply = struct.Struct(f"<{reply}")

    def __str__(self) -> str:
        return f"'{self.name.lower().replace('_', ' ')}' ({self.address[1]:02X}/{self.address[0]:02X})"

    @property
    def repeatable(self) -> bool:
        """Whether running it twice, because its reply was lost, does the same as running it once."""
        return self not in (Command.NEXT_CHUNK, Command.START_SCAN)


class File(IntEnum):
    LAST_SCAN = 0
    FACTORY_REFERENCE = 2
    REFERENCE_MATRIX = 3
