"""From a file, an upload or a folder to Spectra."""

from os import PathLike
from pathlib import Path
from typing import Any

from specsort_drivers.formats.recognition import recognise
from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra

_DEFAULTS = ReadOptions()


def read_bytes(data: bytes, name: str, options: ReadOptions = _DEFAULTS) -> list[Spectra]:
    return [
        part.replace(x_unit=part.x_unit or options.x_unit, y_unit=part.y_unit or options.y_unit)
        for part in recognise(data).read(data, options)
    ]


def read_all(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> list[Spectra]:
    return read_bytes(Path(path).read_bytes(), Path(path).name, options)


def read(path: str | PathLike[str], **options: Any) -> Spectra:
    return read_all(path, ReadOptions(**options))[0]


def read_labelled(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> Spectra:
    return read_all(path, options)[0]
