"""What a scan measures: one to five sections of the wavelength range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from specsort_drivers.nirscan import tpl
from specsort_models.errors import DataError, ReadError

Method = Literal["column", "hadamard"]

METHODS: tuple[Method, ...] = ("column", "hadamard")
EXPOSURES_MS = (0.635, 1.27, 2.45, 5.08, 15.24, 30.48, 60.96)
MAX_PATTERNS = 624
_SLEW = 2


@dataclass(frozen=True)
class Section:
    """A stretch of `points` wavelengths from `start` to `end` nm, each `width` mirror columns wide."""

    method: Method = "column"
    start: int = 900
    end: int = 1700
    width: int = 6
    points: int = 228
    exposure_ms: float = EXPOSURES_MS[0]

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise DataError(f"A section's method is column or hadamard, not {self.method!r}.")
        if not 0 < self.start <= self.end < 2**16:
            raise DataError(f"A section cannot run from {self.start} to {self.end} nm.")
        if not 0 < self.width < 2**8:
            raise DataError(f"A section cannot be {self.width} pixels wide.")
        if not 0 < self.points <= MAX_PATTERNS:
            raise DataError(f"A section has 1 to {MAX_PATTERNS} points, not {self.points}.")
        if self.exposure_ms not in EXPOSURES_MS:
            raise DataError(f"The exposure is one of {EXPOSURES_MS} ms, not {self.exposure_ms}.")

    def __str__(self) -> str:
        return f"{self.method} {self.start}-{self.end} nm, {self.points} points, width {self.width}"


@dataclass(frozen=True)
class Configuration:
    name: str
    sections: tuple[Section, ...]
    repeats: int = 6

    def __post_init__(self) -> None:
        if not 0 < len(self.sections) <= tpl.SECTION_SLOTS:
            raise DataError(f"A scan has 1 to {tpl.SECTION_SLOTS} sections, not {len(self.sections)}.")

    def __str__(self) -> str:
        return f"{self.name} ({'; '.join(map(str, self.sections))})"

    @classmethod
    def parse(cls, blob: bytes) -> Self:
        if blob.startswith(tpl.PLAIN_CONFIGURATION.header):
            return cls.from_plain_fields(tpl.PLAIN_CONFIGURATION.unpack(blob))
        *_, name, repeats, used = tpl.SLEW_CONFIGURATION_HEAD.unpack(blob)
        fields = tpl.SLEW_SECTIONS.unpack(blob[tpl.SLEW_CONFIGURATION_HEAD.size :])
        return cls.from_slew_fields(name, repeats, used, fields)

    @classmethod
    def from_slew_fields(cls, name: bytes, repeats: int, used: int, fields: Sequence[int]) -> Self:
        if used > tpl.SECTION_SLOTS:
            raise ReadError(f"The configuration is damaged: it claims {used} sections.")
        return cls(tpl.text(name), tuple(_section(*fields[6 * i : 6 * i + 6]) for i in range(used)), repeats)

    @classmethod
    def from_plain_fields(cls, fields: Sequence[Any]) -> Self:
        method, _, _, name, start, end, width, points, repeats = fields
        return cls(tpl.text(name), (_section(method, width, start, end, points, 0),), repeats)

    @property
    def is_plain(self) -> bool:
        """Whether the short layout, which has no sections and no exposure, can hold it."""
        return len(self.sections) == 1 and self.sections[0].exposure_ms == EXPOSURES_MS[0]

    def plain_fields(self) -> tuple[object, ...]:
        [only] = self.sections
        shape = only.start, only.end, only.width, only.points
        return METHODS.index(only.method), *self._identity(), *shape, self.repeats

    def slew_blob(self) -> bytes:
        fields = [
            field
            for s in self.sections
            for field in (METHODS.index(s.method), s.width, s.start, s.end, s.points, _exposure_code(s))
        ]
        fields += [0] * 6 * (tpl.SECTION_SLOTS - len(self.sections))
        head = tpl.SLEW_CONFIGURATION_HEAD.pack(_SLEW, *self._identity(), self.repeats, len(self.sections))
        return head + tpl.SLEW_SECTIONS.pack(*fields)

    def blob(self) -> bytes:
        return tpl.PLAIN_CONFIGURATION.pack(*self.plain_fields()) if self.is_plain else self.slew_blob()

    def _identity(self) -> tuple[int, bytes, bytes]:
        # The id stays 0: TI's library takes a plain scan whose id is 2 for a slew.
        return 0, b"", self.name.encode("latin-1", "replace")[:39]


def _exposure_code(section: Section) -> int:
    return EXPOSURES_MS.index(section.exposure_ms)


def _section(method: int, width: int, start: int, end: int, points: int, exposure: int) -> Section:
    if method >= len(METHODS) or exposure >= len(EXPOSURES_MS):
        raise ReadError(f"The configuration is damaged: scan type {method}, exposure code {exposure}.")
    return Section(METHODS[method], start, end, width, points, EXPOSURES_MS[exposure])
