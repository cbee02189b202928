"""From a camera object's last line to an MQTT subscriber, for 20 s at each camera's top rate.

The service, mosquitto and the subscriber are three processes on loopback. The simulated camera sits below the
production driver, and the clock starts when the last line was due from it. An `auto` model judges the object,
SQLite commits it, and the broker passes it on at QoS 1. One object follows another in each of four lanes.
The exposure and the camera's link are left out. It needs mosquitto, and 4 GB of disk for the recording.
`CAMERA_SECONDS=6` shortens it.
"""

import gc
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import specsort
from benchmarks.bench_camera_service import ReplayingFx
from benchmarks.harness import Figure
from specsort.acquisition.cameras.gige import FxOptions
from specsort.demo.belt import BeltCamera
from specsort_drivers.simulators.belt import EXPOSURE_MS, Belt
from specsort_drivers.simulators.fx import encode
from tests.receivers import Mosquitto, Subscriber
from tests.serving import running, wait_for

SECONDS = float(os.environ.get("CAMERA_SECONDS", "20"))
TARGET = 0.05


class StaggeredFx(ReplayingFx):
    """Small fruit whose lanes end at different lines, so that each object has a commit of its own."""

    def __init__(self, belt):
        super().__init__(belt)
        frames = belt.frames(0, belt.pitch)[::8]
        for lane in range(4):
            columns = slice(lane * belt.pitch, (lane + 1) * belt.pitch)
            frames[:, :, columns] = np.roll(frames[:, :, columns], lane * len(frames) // 4, axis=0)
        self._row = [encode(np.ascontiguousarray(frame), packed=True) for frame in frames]


def subscribe(port, pipe):
    """Told how many objects there were, it answers with the delay of each."""
    with Subscriber(SimpleNamespace(port=port), "specsort/fx") as subscriber:
        pipe.send("subscribed")
        count = pipe.recv()
        wait_for(lambda: len(subscriber.messages) >= count)
    pipe.send(
        [
            at - datetime.fromisoformat(event["data"]["object"]["last_line_at"]).timestamp()
            for at, _, event in subscriber.messages
        ]
    )


def measure(belt, model, rate, record):
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder, "broker")) as broker:
        spawn = multiprocessing.get_context("spawn")
        pipe, its_end = spawn.Pipe()
        spawn.Process(target=subscribe, args=[broker.port, its_end], daemon=True).start()
        data = belt.record(Path(folder, "references"), 1)
        settings = {kind: data.with_name(f"{kind.upper()}REF_{data.name}") for kind in ("dark", "white")}
        settings |= {"kind": "specim-gige", "model": "belt", "rate": rate, "exposure_ms": EXPOSURE_MS}

        def prepare(service):
            service.models.install("belt", model.to_bytes(), "benchmark")
            service.instruments.add(BeltCamera("fx", FxOptions(**settings), service.host, StaggeredFx(belt)))

        outputs = {"line": {"kind": "mqtt", "url": broker.url, "types": ["result"]}}
        with running(Path(folder, "data"), prepare, outputs=outputs) as api:
            wait_for(lambda: api.http.get("/cameras/fx").json()["samples"])
            pipe.recv()
            gc.freeze()  # as `specsort serve` does
            api.http.post("/cameras/fx/start", json={"record": record}).raise_for_status()
            time.sleep(SECONDS)
            view = api.http.post("/cameras/fx/stop").json()
            pipe.send(sum(view["objects"].values()))
            delays = np.array(pipe.recv())
    counts = view["counts"]
    lines, lost = counts.pop("lines"), sum(counts.values())
    return Figure(
        f"99th percentile, {belt.columns} x {belt.info.bands} at {rate} lines/s{', recording' * record}",
        float(np.quantile(delays, 0.99)),
        "the target",
        TARGET,
        f"{len(delays):,} objects: median {np.median(delays) * 1000:.0f} ms, slowest "
        f"{delays.max() * 1000:.0f} ms; {lost:,} of {lines:,} lines lost",
    )


def run() -> Iterator[Figure]:
    for belt, rate in ((Belt("FX10e", 1024, 2), 327), (Belt("FX17e", 640, 1), 527)):
        model = specsort.train(belt.training_set())
        for record in (False, True):
            yield measure(belt, model, rate, record)
