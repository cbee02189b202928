"""Check an installation without changing it, and say how to mend what is wrong."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, TextIO

from specsort.acquisition.instruments import configured
from specsort.disk import space
from specsort.edge.copies import IS_A_COPY
from specsort.edge.examination import examine_link
from specsort.findings import Finding
from specsort.outputs.examination import examine_output
from specsort.retention.examination import examine_retention
from specsort.settings import Settings
from specsort.store import restores, sizes
from specsort.store.database import Database
from specsort.store.models import active_versions
from specsort.store.schema import damage, is_current
from specsort_models.errors import SpecsortError
from specsort_models.model import load

_LEVELS: dict[space.Status, Literal["ok", "warning", "problem"]] = {
    "ok": "ok",
    "low": "warning",
    "full": "problem",
}


def examine(settings: Settings, traffic: TextIO | None = None) -> Iterator[tuple[str, Finding]]:
    """Findings, each with what it is about. One part's failure does not hide another's."""
    stored_models: set[str] = set()
    yield from _about("data folder", _data_folder(settings.data_dir))
    yield from (of_database := list(_about("database", _database(settings, stored_models))))
    yield from _about("disk", _disk(settings))
    yield from (("network", Finding("warning", text)) for text in settings.exposures())
    if settings.hub_url or settings.hub_key:
        yield from _about("hub", examine_link(settings, stored_models))
    if all(finding.level != "problem" for _, finding in of_database):  # or it would say the same again
        yield from _about("retention", examine_retention(settings))
    for name in settings.outputs:
        yield from _about(f"output {name}", examine_output(settings, name))
    for name, file in settings.models.items():
        yield from _about(f"model {name}", _model_file(settings.locate(file)))
    for name, table in settings.instruments.items():
        alone = settings.model_copy(update={"instruments": {name: table}})
        yield from _about(
            f"instrument {name}", _instrument(alone, {*stored_models, *settings.models}, traffic)
        )


def _about(subject: str, findings: Iterable[Finding]) -> Iterator[tuple[str, Finding]]:
    try:
        for finding in findings:
            yield subject, finding
    except SpecsortError as error:
        yield subject, Finding("problem", str(error))
    except OSError as error:
        cure = "Check the path in the settings, and that its drive or share is connected."
        if isinstance(error, PermissionError):
            cure = "Let this user read it, or run specsort as one who may."
        yield subject, Finding("problem", f"{error.filename}: {error.strerror}. {cure}")


def _data_folder(folder: Path) -> Iterator[Finding]:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.R_OK | os.W_OK | os.X_OK):
        cure = "Make it this user's own, or choose another with --data-dir."
        yield Finding("problem", f"{existing} is not a folder that this user can write to. {cure}")
        return
    yield Finding("ok", f"{folder} can be written." if existing == folder else f"{folder} can be created.")
    if os.name == "posix" and existing == folder and folder.stat().st_mode & 0o005:
        yield Finding("warning", f"Every user of this computer can look into it. Run: chmod o-rwx {folder}")


def _database(settings: Settings, models: set[str]) -> Iterator[Finding]:
    """Adds the names of the models that it holds to `models`."""
    with closing(Database(settings.database)) as database:
        file = database.file
        if file and not file.exists():
            yield Finding("ok", f"{file} is created when the service first starts.")
        elif file and not os.access(file, os.R_OK | os.W_OK):
            yield Finding("problem", f"This user cannot write to {file}. Make it this user's own.")
        elif not is_current(database):
            yield Finding("ok", f"{database} answers. Its tables are made or upgraded at the next start.")
        elif file and (damaged := damage(database)):
            yield Finding("problem", f"{file} is damaged ({damaged}). Restore it from a backup.")
        else:
            models.update(active_versions(database))
            yield Finding("ok", f"{database} answers, and its tables are up to date.")
            if settings.hub_url and restores.pause(database) == "original is running":
                yield Finding("problem", IS_A_COPY)


def _disk(settings: Settings) -> Iterator[Finding]:
    """What else is wrong with the database has been said."""
    found = space.measure(settings.data_dir, None)
    with suppress(SpecsortError), closing(Database(settings.database)) as database:
        if database.file is None and is_current(database):
            sizes.try_writing(database)
        if database.file is None or database.file.exists():
            found = space.measure(settings.data_dir, database)
    yield Finding(_LEVELS[found.status], found.message)


def _model_file(file: Path) -> Iterator[Finding]:
    yield Finding("ok", f"{file} loads, with {len(load(file).classes)} classes.")


def _instrument(settings: Settings, models: set[str], traffic: TextIO | None) -> Iterator[Finding]:
    [(_, kind, its_settings)] = configured(settings)
    if its_settings.model is None:
        yield Finding("warning", 'Its spectra are stored but not classified. Set model = "NAME".')
    elif its_settings.model not in models:
        cure = "List its file under [models], or upload it."
        yield Finding("warning", f"Its model, {its_settings.model}, was not found. {cure}")
    yield from kind.examine(its_settings, traffic)
