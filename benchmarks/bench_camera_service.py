"""The service for 60 s at each camera's top rate: unpacking, an `auto` model, objects into SQLite, the raw
recording, and a viewer on the live map.

The simulated camera sits below the production driver and sends prepared Mono12Packed frames by the clock;
like a real one, it loses those that find no free buffer. The network is not part of it. The time is the
process's CPU time a line, the viewer's included. It needs 12 GB of disk; `CAMERA_SECONDS=5`
shortens it.
"""

import base64
import json
import os
import tempfile
import time
from collections.abc import Iterator

import specsort
from benchmarks.harness import Figure
from specsort.acquisition.cameras.gige import FxOptions
from specsort.demo.belt import BeltCamera
from specsort_drivers.simulators.belt import Belt
from specsort_drivers.simulators.fx import SimulatedFx, encode
from tests.serving import all_results, running, wait_for

SECONDS = float(os.environ.get("CAMERA_SECONDS", "60"))


class ReplayingFx(SimulatedFx):
    """Repeats one row of fruit, since making a frame costs more than classifying it."""

    def __init__(self, belt):
        super().__init__(belt)
        self._row = [encode(frame, packed=True) for frame in belt.frames(0, belt.pitch)]

    def _payload(self, line):
        return self._row[line % len(self._row)] if self._view() == "belt" else super()._payload(line)


def watch(http, lines):
    """Follow the live map until the camera has sent so many lines. Returns those that the viewer saw."""
    seen = 0
    with http.stream("GET", "/cameras/fx/map/events") as stream:
        for event in (json.loads(row[5:]) for row in stream.iter_lines() if row.startswith("data:")):
            seen += len(base64.b64decode(event["codes"])) // event["width"]
            counts = event["camera"]["counts"]
            if counts["lines"] + counts["dropped"] >= lines:
                return seen
            assert event["camera"]["running"], event["camera"]["message"]
    raise RuntimeError("The stream ended.")


def measure(belt, rate):
    model = specsort.train(belt.training_set())
    options = FxOptions(kind="specim-gige", model="belt", rate=rate, shutter_seconds=0)

    def prepare(service):
        service.models.install("belt", model.to_bytes(), "benchmark")
        service.instruments.add(BeltCamera("fx", options, service, ReplayingFx(belt)))

    with tempfile.TemporaryDirectory() as folder, running(folder, prepare) as api:
        wait_for(lambda: api.http.get("/cameras/fx").json()["samples"])
        for action in ("references/dark", "references/white", "start"):
            api.http.post(f"/cameras/fx/{action}").raise_for_status()
        start = time.process_time()
        watch(api.http, rate * SECONDS)
        view = api.http.post("/cameras/fx/stop").raise_for_status().json()
        spent, counts = time.process_time() - start, view["counts"]
        [capture], objects = api.http.get("/captures").json()["captures"], len(all_results(api.http))
    assert capture["state"] == "complete", capture["message"]
    assert objects == sum(view["objects"].values())
    lost = ", ".join(f"{counts[name]:,} {name}" for name in ("dropped", "unclassified", "unrecorded"))
    return Figure(
        f"CPU a line, {belt.samples} x {belt.info.bands} at {rate} lines/s for {SECONDS:g} s",
        spent / counts["lines"],
        "the time between lines",
        1 / rate,
        f"{counts['lines']:,} lines, {objects:,} objects; {lost}",
    )


def run() -> Iterator[Figure]:
    yield measure(Belt("FX10e", 1024, 2), 327)
    yield measure(Belt("FX17e", 640, 1), 527)
