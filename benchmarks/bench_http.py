"""HTTP classify of 971 points, stored durably, against MLServer with scikit-learn, which stores nothing.

Each server has one core, and wrk the other; the best of three alternating runs counts. Tuned, MLServer has
no worker process, metrics, compression or access log. It pins an older FastAPI, so it lives in an environment
of its own: `pip install mlserver mlserver-sklearn chemotools httptools "uvloop<0.22"` there, with the same
scikit-learn as here, and name its `mlserver` program in the variable MLSERVER.

MLServer takes no `.npy` body, and gets JSON in that row too. A bare commit stores as many bytes as the
request does, in one table without an index. It shows what durability alone costs.
"""

import io
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import joblib
import numpy as np

from benchmarks.harness import Figure
from benchmarks.inputs import synthetic
from benchmarks.peers import cabbage_pipeline
from benchmarks.serving import pin, requests_per_second
from specsort.store.database import Database
from specsort_models.training import train
from tests.postgres import Postgres, free_port
from tests.serving import KEY, process, wait_for

TUNED = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None, "gzip_enabled": False}


@contextmanager
def mlserver(folder, pipeline, **settings):
    folder.mkdir()
    joblib.dump(pipeline, folder / "model.joblib")
    port = free_port()
    settings |= {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": free_port(),
        "metrics_port": free_port(),
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    model = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "model-settings.json").write_text(json.dumps(model))

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/v2/models/m/ready").is_success

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), os.environ["MLSERVER"], "start", folder]
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet) as child:
        try:
            wait_for(is_ready, 40)
            yield f"http://127.0.0.1:{port}/v2/models/m/infer"
        finally:
            os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def specsort(folder, model, database_url=""):
    with process("serve", "--port", 0, "--data-dir", folder, SPECSORT_DATABASE_URL=database_url) as api:
        api.http.put("/models/m", content=model.to_bytes()).raise_for_status()
        pin(api.process.pid, 0)
        yield api


def compare(work, api, peer_url, y, clients, peer="MLServer, tuned", as_npy=False):
    ours, media_type = json.dumps({"y": y.squeeze().tolist()}), "application/json"
    if as_npy:
        np.save(saved := io.BytesIO(), y)
        ours, media_type = saved.getvalue(), "application/x-npy"
    tensor = {"name": "y", "shape": y.shape, "datatype": "FP64", "data": y.ravel().tolist()}
    theirs = json.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})
    best, peers_best = 0, 0
    for _ in range(3):
        before = api.http.get("/results", params={"after": "latest"}).json()["next"]
        rate, answered = requests_per_second(
            f"{api.url}/api/v1/models/m/classify", ours, key=KEY, clients=clients, media_type=media_type
        )
        assert api.http.get("/results", params={"after": "latest"}).json()["next"] - before >= answered * len(
            y
        )
        best, peers_best = (
            max(best, rate),
            max(peers_best, requests_per_second(peer_url, theirs, clients=clients)[0]),
        )
    return Figure(work, 1 / best, peer, 1 / peers_best, f"{best:,.0f} against {peers_best:,.0f} requests/s")


def bare_commit(what, file, count, size, seconds=2):
    rows, commits = [(os.urandom(size),)] * count, 0
    with closing(Database(file)) as database, closing(database.engine.raw_connection()) as connection:
        connection.execute("CREATE TABLE bare (content BLOB)")
        started = time.perf_counter()
        while (taken := time.perf_counter() - started) < seconds:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany("INSERT INTO bare VALUES (?)", rows)
            connection.commit()
            commits += 1
    return Figure(f"A bare SQLite commit of {what}", taken / commits, note=f"{count * size // 1000:,} kB")


def run() -> Iterator[Figure]:
    if "MLSERVER" not in os.environ:
        raise SystemExit(__doc__)
    training, y = synthetic(160), synthetic(100, seed=1).y
    model, pipeline = train(training, "cabbage"), cabbage_pipeline(training)
    with tempfile.TemporaryDirectory() as folder, mlserver(Path(folder, "tuned"), pipeline, **TUNED) as peer:
        with specsort(Path(folder, "sqlite"), model) as api:
            with mlserver(Path(folder, "default"), pipeline) as default:
                yield compare(
                    "HTTP classify, 32 clients, SQLite", api, default, y[:1], 32, "MLServer, defaults"
                )
            yield compare("HTTP classify, 32 clients, SQLite", api, peer, y[:1], 32)
            yield compare("HTTP classify, 1 client, SQLite", api, peer, y[:1], 1)
            many = "HTTP classify, 100 spectra a request as {}, 4 clients, SQLite"
            yield compare(many.format("JSON"), api, peer, y, 4)
            yield compare(many.format(".npy"), api, peer, y, 4, as_npy=True)
        yield bare_commit("one spectrum and its JSON", Path(folder, "one.db"), 1, 15_900)
        yield bare_commit("100 spectra and their JSON", Path(folder, "json.db"), 100, 15_900)
        yield bare_commit("100 spectra alone", Path(folder, "values.db"), 100, 6_600)
        with Postgres() as server, specsort(Path(folder, "postgres"), model, server.new_database()) as api:
            yield compare("HTTP classify, 32 clients, Postgres (not pinned)", api, peer, y[:1], 32)
