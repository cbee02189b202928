"""The `[instruments.NAME]` table of a NIRscan."""

from dataclasses import fields
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from specsort.acquisition.instrument import InstrumentSettings
from specsort_drivers.nirscan import Section, Settings
from specsort_drivers.nirscan.protocol import TIMEOUT

# From the start of one measurement to the start of the next.
Interval = Annotated[float, Field(ge=0.1, le=7 * 24 * 3600)]


class NirscanSettings(InstrumentSettings):
    # TI's serial numbers are all digits, and get written without quotes.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    port: str | None = None
    serial: str | None = None
    timeout_seconds: float = Field(default=TIMEOUT, gt=0, le=60)
    interval_seconds: Interval | None = None
    configuration: str | None = None
    points: int | None = None
    sections: tuple[Section, ...] = ()
    repeats: int | None = None
    gain: int | None = None
    scans: int = 1

    @property
    def routine(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    @model_validator(mode="after")
    def _routine_is_valid(self) -> Self:
        _ = self.routine
        return self
