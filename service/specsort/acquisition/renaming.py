"""An instrument is known by where it is, so under a new name it keeps its files, checks, hold and sample."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from specsort.acquisition.instrument import InstrumentSettings
from specsort.errors import ConfigError
from specsort.store import audit, captures, instrument_names, ledger
from specsort.store.database import Connection, Database
from specsort.store.instrument_names import Name

# The settings that say where an instrument is, the most telling first.
_PLACES = ("folder", "serial", "address", "port", "device")
_FILES_COMPARED = 20


def follow_renames(database: Database, declared: Mapping[str, InstrumentSettings]) -> dict[str, str]:
    """Note where each instrument is, and return the present name for each former one."""
    places = {name: _place(settings) for name, settings in declared.items()}
    known = instrument_names.every(database)
    if any(name not in known or known[name].place != place for name, place in places.items()):
        with database.write() as connection:
            for name, settings in declared.items():
                _place_one(connection, name, settings, places)
            known = instrument_names.every(connection)
    present = {known[name].identity: name for name in declared}
    return {name: present[row.identity] for name, row in known.items() if row.identity in present}


def _place(settings: InstrumentSettings) -> str:
    for field in _PLACES:
        if value := getattr(settings, field, None):
            where = os.path.normcase(os.path.normpath(value)) if isinstance(value, Path) else value
            return f"{field} {where!a}"
    return f"kind {settings.kind}"


def _place_one(
    connection: Connection, name: str, settings: InstrumentSettings, places: Mapping[str, str]
) -> None:
    known = instrument_names.every(connection)
    own = known.get(name)
    if own and own.place == places[name]:
        return
    candidates = [each for each, row in known.items() if row.place == places[name] and each not in places]
    if own and not own.place:
        _refuse_reuse(own, known, places)
        candidates += [each for each, row in known.items() if row.identity == own.identity and row.place]
    if not own and not candidates and isinstance(folder := getattr(settings, "folder", None), Path):
        candidates = [each for each in _with_files_in(connection, folder, known) if each not in places]
    if candidates:
        instrument_names.rename(connection, candidates[0], name, places[name])
        captures.hand_over(connection, candidates[0], name)
        audit.record(connection, "settings", "instrument renamed", name, f"It was named {candidates[0]}.")
    else:
        instrument_names.set_place(connection, name, places[name])


def _refuse_reuse(own: Name, known: Mapping[str, Name], places: Mapping[str, str]) -> None:
    for other in places.keys() & known.keys() - {own.name}:
        if known[other].identity == own.identity:
            raise ConfigError(
                f"[instruments.{own.name}]: {other} used to have this name, and its checks and holds are "
                "recorded under it. Choose another."
            )


def _with_files_in(connection: Connection, folder: Path, known: Mapping[str, Name]) -> Iterator[str]:
    """The instruments whose latest files are here, which finds one that was moved as well as renamed."""
    present = {row.identity: name for name, row in known.items() if row.place}
    for identity in ledger.instruments(connection):
        if any(_is_in(folder, entry) for entry in ledger.latest(connection, identity, _FILES_COMPARED)):
            yield present.get(identity, identity)
    for name, path in captures.latest_paths(connection).items():
        if Path(path).is_relative_to(folder):
            yield name


def _is_in(folder: Path, entry: ledger.Noted) -> bool:
    with suppress(OSError), (folder / entry.path).open("rb") as file:
        return bool(hashlib.sha256(file.read(entry.size)).hexdigest() == entry.sha256)
    return False
