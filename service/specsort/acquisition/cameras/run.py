"""One stretch of lines, from a start to a stop: its counts, its live map and its objects."""

import threading
from dataclasses import dataclass, replace
from typing import Any

from specsort.acquisition.cameras.delivery import Delivery
from specsort.acquisition.cameras.line_times import LineTimes
from specsort.acquisition.cameras.live_map import LiveMap
from specsort.acquisition.instrument import Instrument
from specsort.imaging.sorter import FoundObject, Sorter
from specsort.ingest import Arrival
from specsort.store.models import ModelVersion
from specsort.store.spectra import LOCAL_PART
from specsort_drivers.specim import Block, FrameInfo

_BOUNDS = ("first_line", "last_line", "first_sample", "last_sample")


@dataclass
class Counts:
    """`dropped` and `incomplete` frames were lost before they reached us; the last two we fell behind on."""

    lines: int = 0
    dropped: int = 0
    incomplete: int = 0
    unclassified: int = 0
    unrecorded: int = 0

    def add(self, block: Block) -> None:
        self.lines += len(block.frames)
        self.dropped += block.dropped
        self.incomplete += block.incomplete


class Run:
    """Without a sorter it only counts: a camera records before there is a model to train on its captures."""

    def __init__(
        self,
        instrument: Instrument[Any],
        run_id: str,
        info: FrameInfo,
        sorting: tuple[ModelVersion, Sorter] | None,
    ) -> None:
        self._instrument, self.id, self.info = instrument, run_id, info
        self.version = sorting[0] if sorting else None
        self.sorter = sorting[1] if sorting else None
        self.counts, self.map = Counts(), LiveMap(info.columns)
        self._times = LineTimes()
        self.delivery = Delivery(instrument.service.ingest)
        self.stopping, self.ended = threading.Event(), threading.Event()
        self.capture_id: str | None = None
        # The same for runs that may read the same lines, so that a hub knows a replaced box's objects.
        self.source = run_id
        # For a capture that waited for its model: a sample that was begun since must not take its objects.
        self.measured_at: str | None = None
        self.warnings: list[str] = []
        # A stage scan keeps its objects here, to store them together as one measurement.
        self.held: list[FoundObject] | None = None

    def classify(self, block: Block, skipped: int = 0) -> None:
        if self.sorter:
            # First, since the times of lines after a long gap may take the place of these objects' own.
            if cut_off := self.sorter.gap(block.dropped + block.incomplete + skipped, skipped):
                self._deliver(cut_off)
            self._times.add(self.sorter.lines, block.times)
            codes, ended = self.sorter.push(block.frames)
            self.map.add(codes)
            self._deliver(ended)

    def finish(self) -> None:
        """End the objects that are still open, and wait until all are stored."""
        self._deliver(self.sorter.flush() if self.sorter else [])
        self.delivery.drain(self._instrument.service.stopping)

    def arrival(self, objects: list[FoundObject], **more: Any) -> Arrival:
        means, seen = [each.mean for each in objects], [each.seen for each in objects]
        arrival = self._instrument.arrival(means, objects=seen, capture_id=self.capture_id, **more)
        return replace(arrival, model=self.version, written_at=self.measured_at)

    def _deliver(self, objects: list[FoundObject]) -> None:
        for each in objects:
            self._times.stamp(each)
        if self.held is not None:
            self.held += objects
        else:
            self.delivery.add([self.arrival([each], key=self._key(each)) for each in objects])

    def _key(self, found: FoundObject) -> str:
        """No two objects of a run have the same bounds, since they would have to cross."""
        bounds = (str(found.seen.get(name)) for name in _BOUNDS)
        return "\n".join(["object", self.source, *bounds]) + LOCAL_PART + self.id
