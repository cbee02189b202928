"""How to measure."""

from dataclasses import dataclass

from specsort_drivers.nirscan.configuration import Configuration, Section
from specsort_drivers.nirscan.scan import GAINS, MAX_REPEATS
from specsort_models.errors import DataError

MAX_SCANS = 20


@dataclass(frozen=True)
class Settings:
    """With none of `configuration`, `points` and `sections`, the device's active configuration is used.

    Attributes:
        configuration: the name of a configuration stored in the device.
        points: a temporary Column configuration of this many points from 900 to 1700 nm.
        sections: a temporary configuration of one to five sections.
        repeats: passes that the device averages into a scan; None keeps the configuration's.
        gain: None lets the device choose.
        scans: scans averaged into a spectrum. From three on, an outlying one is dropped.
    """

    configuration: str | None = None
    points: int | None = None
    sections: tuple[Section, ...] = ()
    repeats: int | None = None
    gain: int | None = None
    scans: int = 1

    def __post_init__(self) -> None:
        if (self.configuration is not None) + (self.points is not None) + bool(self.sections) > 1:
            raise DataError("Give only one of configuration, points and sections.")
        if self.repeats is not None and not 1 <= self.repeats <= MAX_REPEATS:
            raise DataError(f"repeats is 1 to {MAX_REPEATS}, not {self.repeats}.")
        if self.gain not in (None, *GAINS):
            raise DataError(f"gain is one of {', '.join(map(str, GAINS))}; not {self.gain}.")
        if not 1 <= self.scans <= MAX_SCANS:
            raise DataError(f"scans is 1 to {MAX_SCANS}, not {self.scans}.")
        self.temporary()

    def temporary(self) -> Configuration | None:
        sections = self.sections if self.points is None else (Section(points=self.points),)
        return Configuration("specsort", tuple(sections)) if sections else None
