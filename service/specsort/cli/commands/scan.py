from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

_DEVICE, _ROUTINE = "Which device", "How to measure"


def command(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the spectrum as CSV.")] = None,
    raw: Annotated[Path | None, typer.Option(help="Save every scan in this folder, as .dat files.")] = None,
    model: Annotated[Path | None, typer.Option(help="Classify the spectrum with this model file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the spectrum and result as JSON.")] = False,
    white: Annotated[Path | None, typer.Option(help="Use this white reference, not the factory's.")] = None,
    take_white: Annotated[Path | None, typer.Option(help="Scan a white standard, and save it here.")] = None,
    list_devices: Annotated[bool, typer.Option("--list", help="List the devices; do not scan.")] = False,
    status: Annotated[
        bool, typer.Option("--status", help="Show sensors, errors and configurations; do not scan.")
    ] = False,
    serial: Annotated[str | None, typer.Option(help="Its serial number.", rich_help_panel=_DEVICE)] = None,
    port: Annotated[
        str | None,
        typer.Option(help="Its UART, such as /dev/ttyAMA0. Default: USB.", rich_help_panel=_DEVICE),
    ] = None,
    simulate: Annotated[
        str | None,
        typer.Option(
            help="A simulator, on: special, first, second, plastic or white.", rich_help_panel=_DEVICE
        ),
    ] = None,
    traffic: Annotated[
        Path | None, typer.Option(help="Save the bytes exchanged here.", rich_help_panel=_DEVICE)
    ] = None,
    configuration: Annotated[
        str | None, typer.Option(help="A stored one, by name. Default: the active.", rich_help_panel=_ROUTINE)
    ] = None,
    points: Annotated[
        int | None, typer.Option(help="A Column scan from 900 to 1700 nm.", rich_help_panel=_ROUTINE)
    ] = None,
    section: Annotated[
        list[str] | None,
        typer.Option(help="Up to five, as start=900,end=1300,points=100.", rich_help_panel=_ROUTINE),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(help="Passes that the device averages.", rich_help_panel=_ROUTINE)
    ] = None,
    gain: Annotated[
        int | None, typer.Option(help="1, 2, 4 ... 64. Default: automatic.", rich_help_panel=_ROUTINE)
    ] = None,
    scans: Annotated[
        int, typer.Option(help="Scans to average; an outlying one is dropped.", rich_help_panel=_ROUTINE)
    ] = 1,
) -> None:
    """Measure with a NIRscan Nano or an InnoSpectra module. The service is not needed."""
    import specsort
    from specsort.cli import scanning
    from specsort_drivers.nirscan import Settings, WhiteReference, connect, identify, measure
    from specsort_drivers.nirscan.transports.recording import recorded

    # Whatever can be refused is refused before the sample is measured.
    settings = Settings(configuration, points, scanning.parse_sections(section or []), repeats, gain, scans)
    reference = WhiteReference.from_json(white.read_bytes()) if white else None
    classifier = specsort.load(model) if model else None
    scanning.check_destinations(output, raw, take_white)
    with ExitStack() as stack:
        log = stack.enter_context(traffic.open("a", encoding="utf-8")) if traffic else None
        transports = recorded(scanning.transports(port, simulate), log)
        if list_devices:
            scanning.show_devices(identify(transports), as_json)
            return
        device = stack.enter_context(connect(transports, serial=serial))
        if status:
            scanning.show_status(device, as_json)
        elif take_white:
            scanning.save_white(WhiteReference.take(device, settings), take_white)
        else:
            measurement = measure(device, settings, reference)
            scanning.save(measurement, output, raw)
            scanning.show_measurement(measurement.spectrum, classifier, as_json)
