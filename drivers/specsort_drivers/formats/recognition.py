"""Which reader a file needs, judged by its content."""

import pkgutil
import re
from collections.abc import Callable
from typing import NamedTuple

from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra

Reader = Callable[[bytes, ReadOptions], list[Spectra]]


class Format(NamedTuple):
    """`signature` is a pattern for the start of the file. `reader` is imported when first needed."""

    name: str
    signature: bytes
    reader: str

    def read(self, data: bytes, options: ReadOptions) -> list[Spectra]:
        reader: Reader = pkgutil.resolve_name(self.reader)
        return reader(data, options)


# The first match wins.
FORMATS = [
    Format("NIRscan DAT", rb"tpl\x00", "specsort_drivers.formats.nirscan_dat:read"),
    Format("text table", rb"", "specsort_drivers.formats.text:read"),
]


def recognise(data: bytes) -> Format:
    return next(format for format in FORMATS if re.match(format.signature, data[:4096], re.DOTALL))
