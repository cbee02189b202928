"""What `specsort scan` reads, saves and prints."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from specsort.cli.output import err, out, plain, print_json
from specsort_drivers.formats.nirscan_csv import write_csv
from specsort_drivers.nirscan import Device, Measurement, Section, WhiteReference, find_transports
from specsort_drivers.nirscan.health import Identity
from specsort_drivers.nirscan.transports import Transport
from specsort_models.errors import DataError, InstrumentError
from specsort_models.spectra import Spectra, describe_axis

if TYPE_CHECKING:
    from specsort_models.model import Model
    from specsort_models.results import Answer

_SECTION_FIELDS = {name: type(default) for name, default in asdict(Section()).items()}


def parse_sections(texts: Sequence[str]) -> tuple[Section, ...]:
    sections = []
    for text in texts:
        pairs = (pair.partition("=") for pair in text.lower().replace(" ", "").split(","))
        try:
            fields = {name: _SECTION_FIELDS[name](value) for name, _, value in pairs}
        except (KeyError, ValueError):
            raise DataError(
                f"{text!r} is not a section. Write NAME=VALUE,... with any of: {', '.join(_SECTION_FIELDS)}."
            ) from None
        sections.append(Section(**fields))
    return tuple(sections)


def transports(port: str | None, simulate: str | None) -> Sequence[Transport]:
    if simulate is None:
        return find_transports(port)
    from specsort_drivers.simulators.nirscan import TeaSimulator

    simulator = TeaSimulator(seed=None, speed=20)
    simulator.present(simulate.lower())
    return simulator.transports()


def check_destinations(output: Path | None, raw: Path | None, white: Path | None) -> None:
    if output and output.exists():
        raise DataError(f"{output} exists already, and a scan never replaces another. Choose a new name.")
    if white and white.exists():
        try:
            WhiteReference.from_json(white.read_bytes())
        except DataError:
            raise DataError(f"{white} exists, and is no white reference. Choose a new name.") from None
    for folder in filter(None, [output and output.parent, raw, white and white.parent]):
        folder.mkdir(parents=True, exist_ok=True)


def save(measurement: Measurement, output: Path | None, raw: Path | None) -> None:
    if raw:
        for name, content in measurement.dat_files().items():
            (raw / name).write_bytes(content)
    if output:
        output.write_bytes(write_csv(measurement.spectrum))


def save_white(white: WhiteReference, file: Path) -> None:
    file.write_text(white.to_json())
    err.print(plain(f"Saved the white reference. Scan against it with --white {file}"), soft_wrap=True)


def show_devices(found: Mapping[str, Identity | InstrumentError], as_json: bool) -> None:
    if as_json:
        print_json(
            [
                {"connection": name} | (asdict(who) if isinstance(who, Identity) else {"problem": str(who)})
                for name, who in found.items()
            ]
        )
    else:
        _say(*([f"{name}: {who}" for name, who in found.items()] or ["No NIRscan is connected by USB."]))


def show_status(device: Device, as_json: bool) -> None:
    health, configurations = device.health(), [str(each) for each in device.configurations]
    if as_json:
        print_json(asdict(device.identity) | asdict(health) | {"configurations": configurations})
        return

    def reading(value: float | None, unit: str) -> str:
        return "no reading" if value is None else f"{value:g}{unit}"

    _say(
        f"Device      {device.identity}{' (simulated)' * device.identity.simulated}",
        f"State       {'scanning' if health.scanning else 'idle'}",
        f"Bluetooth   {'connected' if health.bluetooth_connected else 'not connected'}",
        f"Ambient     {reading(health.ambient_temperature_c, ' °C')}",
        f"Detector    {reading(health.detector_temperature_c, ' °C')}",
        f"Humidity    {reading(health.humidity_percent, '%')}",
        f"Battery     {reading(health.battery_v, ' V')}",
        f"Errors      {'; '.join(health.errors) or 'none'}",
        *(f"Stored      {each}" for each in configurations),
    )


def show_measurement(spectrum: Spectra, model: "Model | None", as_json: bool) -> None:
    facts, y = spectrum.metadata[0], spectrum.y[0]
    result = _answer(spectrum, model) if model else None
    simulated = result["simulated"] if result else spectrum.simulated
    if as_json:
        units = {"x_unit": spectrum.x_unit, "y_unit": spectrum.y_unit}
        print_json(
            {"x": spectrum.x, "y": y, **units, "metadata": facts, "simulated": simulated, "result": result}
        )
        return
    age = facts["reference_age_seconds"]
    dropped = f", number {facts['dropped_scan']} dropped as outlying" if facts["dropped_scan"] else ""
    lit = y[np.isfinite(y)]
    _say(
        f"Device      {facts['model']} {facts['serial']}{' (simulated)' if spectrum.simulated else ''}",
        f"Scans       {facts['scans']}{dropped}; {facts['repeats']} repeats, gain {facts['gain']}",
        f"Reference   {'factory' if age is None else f'white, {timedelta(seconds=age)} old'}",
        f"Axis        {len(y)} points, {describe_axis(spectrum.x, spectrum.x_unit)}",
        f"Absorbance  {f'{lit.min():.4f} to {lit.max():.4f}' if lit.size else 'none'}"
        + (f"; {len(y) - lit.size} points had no light" if lit.size < len(y) else ""),
    )
    if result:
        sure = "" if result["confidence"] is None else f", confidence {result['confidence']:.3f}"
        answer = result["label"] and result["label"] + sure
        _say(f"Result      {result['verdict']}: {answer or result['reason']}{' (simulated)' * simulated}")


def _answer(spectrum: Spectra, model: "Model") -> "Answer":
    from specsort_models.model import analyse

    if "error" in (answer := analyse(spectrum, model)[0]):
        raise DataError(answer["reason"])
    return answer


def _say(*lines: object) -> None:
    for line in lines:
        out.print(plain(line), soft_wrap=True)
