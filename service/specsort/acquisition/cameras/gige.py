"""An FX10e or FX17e on the network."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import fields
from ipaddress import IPv4Address
from typing import TextIO

from pydantic import Field

from specsort.acquisition.cameras.live import LiveCamera, LiveSettings
from specsort.findings import Finding
from specsort.settings import FilePath
from specsort_drivers.specim import Camera
from specsort_drivers.specim.aravis import AravisTransport
from specsort_drivers.specim.fx import Binning, FxCamera, FxSettings, PixelFormat
from specsort_drivers.specim.references import take_frames
from specsort_drivers.specim.stage import Stage
from specsort_drivers.specim.transport import Transport


class FxOptions(LiveSettings):
    """The fields of `FxSettings`."""

    exposure_ms: float | None = Field(default=None, gt=0)
    rate: float | None = Field(default=None, gt=0)
    spectral_binning: Binning | None = None
    spatial_binning: Binning | None = None
    pixel_format: PixelFormat = FxSettings.pixel_format
    triggered: bool = False
    packet_size: int | None = Field(default=None, ge=576, le=9000)
    calibration_pack: FilePath | None = None
    shutter_seconds: float = Field(default=FxSettings.shutter_seconds, ge=0, le=10)

    def camera_on(self, transport: Transport) -> Camera:
        settings = FxSettings(**{field.name: getattr(self, field.name) for field in fields(FxSettings)})
        try:
            mounting = self.mounting(self.spectral_binning or 1)
        except BaseException:
            transport.close()
            raise
        return FxCamera(transport, settings, mounting)


class GigeSettings(FxOptions):
    address: IPv4Address


class SpecimGige(LiveCamera[GigeSettings]):
    Settings = GigeSettings

    def open_camera(self) -> Camera:
        return _connect(self.settings)

    @classmethod
    def examine(cls, settings: GigeSettings, traffic: TextIO | None) -> Iterator[Finding]:
        with closing(_connect(settings)) as camera:
            info = camera.info
            yield Finding(
                "ok", f"{info.sensor} at {settings.address}: {info.columns} columns x {info.bands} bands."
            )
            yield from (Finding("warning", warning) for warning in camera.warnings)
            if not settings.triggered:
                peak = take_frames(camera, 5).frames.max()
                yield Finding("ok", f"Frames arrive, with up to {peak} of {info.full_scale:g} counts.")
        if settings.stage:
            with closing(Stage(settings.stage)) as stage:
                yield Finding("ok", f"The stage is at {stage.position_mm:g} mm.")


def _connect(settings: GigeSettings) -> Camera:
    return settings.camera_on(AravisTransport(str(settings.address)))
