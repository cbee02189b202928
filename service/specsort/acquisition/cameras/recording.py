"""A run's raw lines on disk, with their row in the database."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from specsort.acquisition.cameras.run import Run
from specsort.acquisition.cameras.worker import Worker
from specsort.acquisition.instrument import Host
from specsort.errors import UnavailableError
from specsort.imaging.options import CaptureOptions
from specsort.store import captures
from specsort_drivers.specim import Block
from specsort_drivers.specim.recording import Recorder, mend_recording
from specsort_models.errors import ReadError

_SETTLE_SECONDS = 0.25


class Recording:
    """It ends by itself at a full disk or after `most_lines`, and the run goes on without it."""

    def __init__(
        self,
        service: Host,
        instrument: str,
        run: Run,
        recorder: Recorder,
        options: CaptureOptions,
        most_lines: int | None,
    ) -> None:
        self._service, self._run, self._recorder, self._most_lines = service, run, recorder, most_lines
        self.state: Literal["off", "on", "stopped"] = "on"
        self.message: str | None = None
        self._incidents, self._settled = 0, 0.0
        try:
            captures.add(
                service.database,
                id=run.id,
                instrument=instrument,
                name=recorder.path.stem,
                path=recorder.path.relative_to(service.data_dir).as_posix(),
                samples=run.info.columns,
                bands=run.info.bands,
                simulated=run.info.simulated,
                model_version=run.version and run.version.version,
                # The frames are recorded upright, and their header has the rest.
                options=options.model_dump(include={"panel", "threshold"}),
            )
        except BaseException:
            recorder.discard()
            raise
        run.capture_id = run.id
        self._worker = Worker(f"{instrument} recorder", self._write)

    def offer(self, block: Block) -> None:
        if self.state == "on":
            self._run.counts.unrecorded += self._worker.offer(block)

    def close(self, failure: str | None) -> None:
        self._worker.close()
        if self.state == "on":
            self._end("failed" if failure else "complete", failure)

    def _write(self, block: Block, skipped: int) -> None:
        if self.state != "on":
            return
        self._incidents += bool(skipped or block.dropped or block.incomplete)
        room = self._most_lines and self._most_lines - self._recorder.lines
        try:
            # The system's cache takes up what a slow disk has left waiting.
            self._recorder.append(block.frames[:room], direct=not self._worker.is_behind)
            if (now := time.monotonic()) >= self._settled + _SETTLE_SECONDS:
                self._settled = now
                self._recorder.settle()
        except Exception as error:
            self._end("stopped", f"The recording stopped after {self._recorder.lines:,} lines. {error}")
        if self._recorder.lines == self._most_lines:
            self._end("complete", f"The first {self._most_lines:,} lines were recorded.")

    def _end(self, state: captures.CaptureState, message: str | None) -> None:
        counts = self._run.counts
        try:
            self._recorder.close(counts.dropped + counts.incomplete + counts.unrecorded, self._incidents)
        except Exception as error:
            state, message = "stopped", message or str(error)
        self.message, self.state = message, "stopped" if state == "stopped" else "off"
        # Without the database the row stays open, and `close_interrupted` sees to it.
        with suppress(UnavailableError), self._service.database.write() as connection:
            captures.update(
                connection,
                self._run.id,
                state=state,
                message=message,
                lines=self._recorder.lines,
                dropped=counts.dropped + counts.unrecorded,
                incomplete=counts.incomplete,
                objects=self._run.delivery.stored.total(),
            )


def close_interrupted(service: Host, instrument: str) -> None:
    """Recordings that a crash left open keep their whole lines, and the objects that were stored."""
    rows = captures.newest(service.database, instrument=instrument, state="recording")
    for row in rows:
        lines = 0
        with suppress(ReadError, OSError):
            lines = mend_recording(Path(service.data_dir, row.path))
        captures.update(
            service.database,
            row.id,
            state="stopped",
            lines=lines,
            objects=captures.count_objects(service.database, row.id),
            message="The recording was interrupted.",
        )
