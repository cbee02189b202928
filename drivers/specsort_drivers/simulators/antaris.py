"""An Antaris II under RESULT, which archives each spectrum with a report and a plot, all named by GUID."""

import html
import io
import re
import struct
import uuid
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from specsort_drivers.formats.marks import SIMULATED
from specsort_drivers.simulators.pieces import file_safe, write_in_pieces
from specsort_drivers.simulators.synthetic import MILK
from specsort_drivers.simulators.unit import IDEAL, Unit
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, YUnit

_LASER = 15798.0
GRID = _LASER / 4096 * np.arange(1037, 2594, dtype=np.float64)
_SPA_EPOCH = datetime(1899, 12, 31, tzinfo=UTC)
_SPA_Y_CODES = {YUnit.LOG_INVERSE_REFLECTANCE: 12, YUnit.SINGLE_BEAM: 15}


class AntarisSimulator:
    """Four kinds of milk, as log(1/R). `archive` is the workflow's file format."""

    classes = MILK.classes

    def __init__(
        self, folder: str | PathLike[str], seed: int = 0, *, pause: float = 0.02, unit: Unit = IDEAL
    ) -> None:
        self.folder = Path(folder)
        self.pause = pause
        self.unit = unit
        self.archive: Literal["csv", "spa"] = "csv"
        self._seed = seed
        self._random = np.random.default_rng(seed)

    def training_set(self) -> Spectra:
        return MILK.training_set(GRID, YUnit.LOG_INVERSE_REFLECTANCE, self._seed, unit=self.unit)

    def measure(self, label: str, sample: str) -> list[Path]:
        """Write the spectrum, its plot and its report, and return when they are whole."""
        y = MILK.absorbance(GRID, label, sample, self._random, self.unit)
        content = csv(GRID, y) if self.archive == "csv" else spa(y, YUnit.LOG_INVERSE_REFLECTANCE, sample)
        plot_name = f"Results Report Plot {_guid()}.png"
        files = {
            f"{file_safe(sample)} [Offline] {_guid()}.{self.archive}": content,
            plot_name: _plot(y),
            f"Results {_guid()}.htm": _report(sample, plot_name),
        }
        return [write_in_pieces(self.folder / name, files[name], self.pause) for name in files]

    def measure_background(self) -> Path:
        """Write a single beam, which has the extension of any spectrum but must never be classified."""
        y = 30 * np.exp(-0.5 * ((GRID - 6200) / 1500) ** 2) * self._random.normal(1, 1e-4, len(GRID))
        path = self.folder / f"Background {_guid()}.spa"
        return write_in_pieces(path, spa(y, YUnit.SINGLE_BEAM, "Background"), self.pause)


def csv(x: Floats, y: Floats) -> bytes:
    rows = "".join(f"{at:.6e},{value:.6e}\r\n" for at, value in zip(x, y, strict=True))
    return re.sub(r"e([+-])", r"e\g<1>0", rows).encode()  # three-digit exponents


def spa(y: Floats, unit: YUnit, title: str) -> bytes:
    header = struct.pack(
        "<4xIIIff12xI12xI24xf56x", len(y), 1, _SPA_Y_CODES[unit], GRID[-1], GRID[0], 32, 32, _LASER
    )
    blocks = {2: header, 4: SIMULATED.encode().ljust(12, b"\0"), 3: y[::-1].astype("<f4").tobytes()}
    seconds = int((datetime.now(UTC) - _SPA_EPOCH).total_seconds()) % 2**32
    name = title.encode("cp1252", "replace")
    start = struct.pack(
        "<30s255sxHHHHHI4x", b"Spectral Data File\r\n", name, 26, 1, 970, 1, len(blocks), seconds
    )
    offset = 560
    for key, block in blocks.items():
        start += struct.pack("<BxII6x", key, offset, len(block))
        offset += len(block)
    return start.ljust(560, b"\0") + b"".join(blocks.values())


def _guid() -> str:
    return str(uuid.uuid4()).upper()


def _plot(y: Floats) -> bytes:
    image = Image.new("L", (400, 200), "white")
    heights = np.interp(y[::-1], (y.min(), y.max()), (190, 10))
    ImageDraw.Draw(image).line(list(zip(np.linspace(0, 400, len(y)), heights, strict=True)), "black")
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _report(sample: str, plot_name: str) -> bytes:
    lines = [f"Date: {datetime.now().astimezone():%Y-%m-%d %H%M%S GMT%z}", f"Serial number: {SIMULATED}"]
    body = "<br>".join([*lines, f"Sample: {html.escape(sample)}", f'<img src="{plot_name}">'])
    return f"\ufeff<html><body>{body}</body></html>\r\n".encode("utf-16-le")
