"""`specsort doctor`'s check of an output. It sends no event."""

from collections.abc import Iterator
from contextlib import closing, suppress

from specsort.errors import ConfigError, NotFoundError, UnavailableError
from specsort.findings import Finding
from specsort.outputs.folder import FolderSettings
from specsort.outputs.kinds import configured, exposures
from specsort.outputs.sender import OutputSettings
from specsort.outputs.states import OutputState, state
from specsort.settings import Settings
from specsort.store.database import Database
from specsort.store.schema import is_current


def examine_output(settings: Settings, name: str) -> Iterator[Finding]:
    output = configured(settings, name)
    yield from (Finding("warning", text) for text in exposures(output))
    if not (known := _stored_state(settings, name, output)):
        if not isinstance(output, FolderSettings) or output.folder.exists():
            output.open(None).close()
        yield Finding("ok", f"It sends to {output.target} what happens after the service's next start.")
        return
    backlog = f"Backlog: {known.backlog:,}."
    if known.status == "paused":
        yield Finding("problem", f"{backlog} {known.last_error}")
        return
    if known.failing_since:
        yield Finding(
            "problem", f"Failing since {_minute(known.failing_since)}. {backlog} {known.last_error}"
        )
        return
    last = known.last_error_at and f" Last error, at {_minute(known.last_error_at)}: {known.last_error}"
    yield Finding("ok", f"It sends to {output.target}. {backlog}{last or ''}")
    output.open(None).close()


def _stored_state(settings: Settings, name: str, output: OutputSettings) -> OutputState | None:
    """The database has a finding of its own."""
    with (
        suppress(ConfigError, NotFoundError, UnavailableError),
        closing(Database(settings.database)) as database,
    ):
        if is_current(database):
            return state(database, name, output)
    return None


def _minute(moment: str) -> str:
    return f"{moment[:10]} {moment[11:16]} UTC"
