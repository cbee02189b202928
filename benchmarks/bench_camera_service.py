"""The service for 60 s at each camera's top rate: unpacking, an `auto` model, objects into SQLite, the raw
recording, and a viewer on the live map.

The simulated camera sits below the production driver and sends prepared Mono12Packed frames by the clock;
like a real one, it loses those that find no free buffer. The last row is 10 s of Aravis's fake camera, in
another process on loopback, which may send fewer lines than it is asked for. The time is the service's CPU
time a line, the viewer's included, and "the kernel" is the same model classifying those lines from memory. It
needs Aravis, `unshare`, `ip` and 12 GB of disk. `CAMERA_SECONDS=6` shortens it.
"""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import specsort
from benchmarks.harness import Figure
from specsort.acquisition.cameras.gige import FxOptions, GigeSettings, SpecimGige
from specsort.demo.belt import BeltCamera
from specsort_drivers.simulators.belt import EXPOSURE_MS, Belt
from specsort_drivers.simulators.fx import SimulatedFx, encode
from specsort_drivers.simulators.gige import FakeGigeCamera
from tests.serving import all_results, running, wait_for
from tests.specim.namespace import ISOLATED

SECONDS = float(os.environ.get("CAMERA_SECONDS", "60"))


class ReplayingFx(SimulatedFx):
    """Repeats one row of fruit, since making a frame costs more than classifying it."""

    def __init__(self, belt):
        super().__init__(belt)
        self._row = [encode(frame, packed=True) for frame in belt.frames(0, belt.pitch)]

    def _payload(self, line):
        return self._row[line % len(self._row)]


def watch(http, lines):
    """Follow the live map until the camera has sent so many lines."""
    with http.stream("GET", "/cameras/fx/map/events") as stream:
        for event in (json.loads(row[5:]) for row in stream.iter_lines() if row.startswith("data:")):
            counts = event["camera"]["counts"]
            if counts["lines"] + counts["dropped"] >= lines:
                return
            assert event["camera"]["running"], event["camera"]["message"]
    raise RuntimeError("The stream ended.")


def kernel_seconds(belt, model):
    references, frames = belt.references(), belt.frames(0, 64)
    lines = model.for_camera(belt.wavelengths, references.dark.frames, references.white.frames)
    return min(timeit.repeat(lambda: lines.classify(frames), timer=time.thread_time, number=1)) / len(frames)


def measure(belt, rate, seconds, camera):
    """`camera(service, settings)` makes the instrument."""
    model = specsort.train(belt.training_set())
    with tempfile.TemporaryDirectory() as folder:
        data = belt.record(Path(folder, "references"), 1)
        settings = {kind: data.with_name(f"{kind.upper()}REF_{data.name}") for kind in ("dark", "white")}
        settings |= {"kind": "specim-gige", "model": "belt", "rate": rate, "exposure_ms": EXPOSURE_MS}

        def prepare(service):
            service.models.install("belt", model.to_bytes(), "benchmark")
            service.instruments.add(camera(service, settings))

        with running(Path(folder, "data"), prepare) as api:
            wait_for(lambda: api.http.get("/cameras/fx").json()["samples"])
            api.http.post("/cameras/fx/start").raise_for_status()
            start, began = time.process_time(), time.monotonic()
            watch(api.http, rate * seconds)
            elapsed, view = time.monotonic() - began, api.http.post("/cameras/fx/stop").json()
            spent, counts = time.process_time() - start, view["counts"]
            [capture], objects = api.http.get("/captures").json()["captures"], len(all_results(api.http))
    assert capture["state"] == "complete", capture["message"]
    assert objects == sum(view["objects"].values())
    lines = counts.pop("lines")
    lost = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return Figure(
        f"CPU a line, {belt.columns} x {belt.info.bands} at {rate} lines/s",
        spent / lines,
        "the time between lines",
        1 / rate,
        f"{spent / lines / kernel_seconds(belt, model):.1f} times the kernel's; "
        f"{lines:,} lines in {elapsed:.0f} s, {objects:,} objects; {lost}",
    )


def simulated(belt, rate):
    def camera(service, settings):
        return BeltCamera("fx", FxOptions(**settings), service.host, ReplayingFx(belt))

    return measure(belt, rate, SECONDS, camera)


def fake_camera(ready):
    belt = Belt()
    row = belt.frames(0, belt.pitch)
    encode(row[0], packed=True)
    _camera = FakeGigeCamera(belt.info, lambda line, _: row[line % len(row)])
    ready.set()
    signal.pause()


def over_gige():
    """The fake camera listens for broadcasts, so this runs in a network namespace of its own."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    spawn = multiprocessing.get_context("spawn")
    ready = spawn.Event()
    spawn.Process(target=fake_camera, args=[ready], daemon=True).start()
    assert ready.wait(120), "the fake camera did not start"

    def camera(service, settings):
        return SpecimGige("fx", GigeSettings(**settings, address="127.0.0.1", packet_size=8228), service.host)

    figure = measure(Belt(), 327, SECONDS / 6, camera)
    return replace(figure, work=f"{figure.work}, over GigE Vision")


def run() -> Iterator[Figure]:
    yield simulated(Belt("FX10e", 1024, 2), 327)
    yield simulated(Belt("FX17e", 640, 1), 527)
    yield Figure(**json.loads(subprocess.check_output([*ISOLATED, sys.executable, "-m", __name__])))


if __name__ == "__main__":
    print(json.dumps(asdict(over_gige())))
