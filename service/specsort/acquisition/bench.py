"""What people ask of an instrument: its state, a scan, a sample."""

from typing import Any

from pydantic import BaseModel, Field

from specsort.acquisition.instrument import Instrument, ScanRequest, State
from specsort.acquisition.instruments import Instruments
from specsort.errors import ConflictError, UnavailableError
from specsort.ingest import fingerprint
from specsort.lab import checks
from specsort.lab.orders import NewCheck, NewSample
from specsort.lab.samples import begin, require_open
from specsort.lab.verdict import SampleView
from specsort.records import MAX_SAMPLE_LENGTH, Result
from specsort.store import arrivals, samples
from specsort_models.errors import DataError


class InstrumentView(State, checks.Checks):
    id: str
    kind: str
    model: str | None
    model_version: int | None
    standardised: bool = Field(description="Whether its model is moved to it with standards.")
    simulated: bool
    owner: str | None = Field(description="The replica that drives it, unless that is the one answering.")
    can_scan: bool
    simulates: list[str] = Field(description="The classes that a scan's `simulate` may name.")


class Scan(BaseModel, extra="forbid"):
    sample: str | None = Field(default=None, max_length=MAX_SAMPLE_LENGTH)
    simulate: str | None = Field(default=None, description="The class that a simulator should measure.")


def view(instruments: Instruments, instrument: Instrument[Any]) -> InstrumentView:
    settings, state = instrument.settings, instruments.state(instrument.name)
    judge, standardised, problem = instruments.host.ingest.judges.report(instrument.name, settings.model)
    state = state.model_copy(update={"message": state.message or problem})
    elsewhere = instruments.elsewhere.get(instrument.name)
    return InstrumentView(
        **dict(state),
        **dict(checks.status(instruments.host.database, instrument.name)),
        owner=elsewhere.owner if elsewhere else None,
        can_scan=instrument.can_scan,
        id=instrument.name,
        kind=settings.kind,
        model=settings.model,
        model_version=state.details.get("version_in_use") or (judge and judge.version),
        standardised=standardised,
        simulated=settings.simulated,
        simulates=list(instrument.simulates),
    )


def is_fit(instruments: Instruments, name: str) -> bool:
    """Whether its next result could be acted on: it has no fault, no hold and no overdue check."""
    try:
        now = checks.status(instruments.host.database, name)
    except UnavailableError:
        return False
    return instruments.state(name).status != "fault" and not (now.hold or now.overdue)


def measure(
    instruments: Instruments,
    name: str,
    wanted: Scan,
    actor: str,
    key: str | None,
    sample: samples.Sample | None = None,
) -> list[Result]:
    """Scan, unless the key marks a repeat. A `sample` that the scan is for must still be open."""
    simulates, same = instruments[name].simulates, fingerprint(name, wanted)
    if wanted.simulate is not None and wanted.simulate not in simulates:
        raise DataError(f"{name} can simulate: {', '.join(simulates) or 'nothing'}.")
    # Asked even without a key, so that nothing is measured while the database is away.
    if earlier := arrivals.earlier_results(instruments.host.database, key, same):
        return earlier
    if sample:
        require_open(sample)
    return instruments.driven(name).scan(ScanRequest(actor, wanted.sample, key, same, wanted.simulate))


def open_sample(
    instruments: Instruments, new: NewCheck | NewSample, name: str | None, actor: str, key: str | None
) -> SampleView:
    """On the instrument of that name or, without one, for uploaded files."""
    model = (
        new.model if name is None and isinstance(new, NewSample) else instruments[name or ""].settings.model
    )
    if model is None:
        raise ConflictError(f"{name} has no model; name one in its settings.")
    version = instruments.host.ingest.judges.get(name, model)
    return begin(instruments.host.database, new, name, version, actor, key)


def scan_replicate(
    instruments: Instruments, sample_id: str, simulate: str | None, actor: str, key: str | None
) -> None:
    sample = samples.get(instruments.host.database, sample_id)
    if (row := sample.row).instrument is None:
        raise ConflictError("This sample takes uploaded files, not scans.")
    simulate = simulate or (row.claimed if row.claimed in instruments[row.instrument].simulates else None)
    measure(instruments, row.instrument, Scan(sample=row.sample, simulate=simulate), actor, key, sample)
