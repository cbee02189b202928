"""What `specsort doctor` asks of a NIRscan."""

from collections.abc import Iterator
from typing import TextIO

from specsort.acquisition.nirscan.settings import NirscanSettings
from specsort.findings import Finding
from specsort_drivers.nirscan import connect, find_transports, measure
from specsort_drivers.nirscan.transports.recording import recorded
from specsort_models.errors import InstrumentError


def examine_nirscan(settings: NirscanSettings, traffic: TextIO | None) -> Iterator[Finding]:
    transports = recorded(find_transports(settings.port), traffic)
    with connect(transports, serial=settings.serial, timeout=settings.timeout_seconds) as device:
        yield Finding("ok", f"{device.identity}, answers on {device.link.transport.name}.")
        health = device.health()
        if health.errors:
            yield Finding("warning", f"It reports: {'; '.join(health.errors)}. If that recurs, restart it.")
        yield Finding("ok", f"It can scan with {device.configuration_for(settings.routine)}.")
        try:
            _ = device.factory_reference
        except InstrumentError as error:
            yield Finding("warning", str(error))
        if traffic:
            measure(device, settings.routine)
            yield Finding("ok", "A trial scan worked.")
