"""Single requests to a service on SQLite, from one httpx client on loopback, whose own time is included.

Spectra are made up and have 971 points. The dashboard's pages are built from these routes.
"""

import subprocess
import tempfile
import time

import orjson

import specsort
from benchmarks.harness import Figure, side_by_side
from benchmarks.inputs import synthetic, table
from tests.serving import process, two_columns, wait_for


def seconds(work):
    return side_by_side({"ours": work}, 5)["ours"]


def uploads(call, count):
    spectra = synthetic(count, seed=count)
    body, csv = orjson.dumps({"y": spectra.y.tolist()}), table(spectra)
    exports = [two_columns(spectra.x, y.round(6)) for y in spectra.y[: count // 10]]

    def files(*contents):
        # New names, since a file that was seen before is not stored again.
        return [("file", (f"{time.time_ns()}-{n}.csv", content)) for n, content in enumerate(contents)]

    for work, send in {
        f"classify, JSON of {count:,} spectra": lambda: call("POST", "/models/m/classify", content=body),
        f"classify, a table of {count:,}": lambda: call("POST", "/models/m/classify", files=files(csv)),
        f"classify, {len(exports)} exports": lambda: call(
            "POST", "/models/m/classify", files=files(*exports)
        ),
        f"cluster, a table of {count:,}": lambda: call("POST", "/models/m/cluster", files=files(csv)),
    }.items():
        yield Figure(work, seconds(send))
    started = time.perf_counter()
    job = call("POST", "/models/trained/train", files=files(csv)).json()
    wait_for(lambda: time.sleep(0.1) or call("GET", f"/jobs/{job['id']}").json()["finished_at"], 600)
    assert call("GET", f"/jobs/{job['id']}").json()["state"] == "succeeded"
    yield Figure(f"train `auto`, a table of {count:,}, to the job's end", time.perf_counter() - started)


def lookups(call):
    [result] = call("GET", "/results", params={"limit": 1}).json()["results"]
    paths = {"{result}": result["id"], "{spectrum}": result["spectrum_id"]}
    for route in (
        "/results?limit=100",
        "/results?limit=1000",
        "/results/{result}/explanation",
        "/results/{result}/recomputation",
        "/spectra/{spectrum}",
        "/spectra/{spectrum}/original",
        "/instruments",
        "/models",
        "/models/m/versions/1/report",
        "/models/m/versions/2/comparison?limit=1000",
        "/models/m/versions/2/comparison?limit=10000",
    ):
        path = route
        for name, value in paths.items():
            path = path.replace(name, value)
        yield Figure(f"`GET {route}`", seconds(lambda path=path: call("GET", path)))


def run():
    training = synthetic(160)
    with (
        tempfile.TemporaryDirectory() as folder,
        process("serve", "--port", 0, "--data-dir", folder, stderr=subprocess.DEVNULL) as api,
    ):

        def call(method, path, **options):
            return api.http.request(method, path, **options).raise_for_status()

        for recipe in ("cabbage", "auto"):
            call("PUT", "/models/m", content=specsort.train(training, recipe).to_bytes())
        body = orjson.dumps({"y": training.y[0].tolist()})
        yield Figure(
            "classify, one spectrum", seconds(lambda: call("POST", "/models/m/classify", content=body))
        )
        for count in (100, 1000):
            yield from uploads(call, count)
        yield from lookups(call)
