"""Heavy work through the API, on local processes and on a real Dask cluster."""

import hashlib
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

import specsort
from specsort.errors import ConflictError
from specsort.imaging import map_capture
from specsort.jobs import reclassifying
from specsort.jobs.dask_executor import DaskError, DaskExecutor
from specsort.jobs.executors import JobContext, open_executor
from specsort.store import captures, jobs
from specsort.store.history import Filters
from specsort_models.errors import DataError
from specsort_models.model import loads
from tests.lab.bench import open_lab
from tests.ops.stored import rows_of
from tests.serving import all_results, fruit, running, wait_for
from tests.specim.cubes import belt_model, small_belt

pytestmark = pytest.mark.job_processes


@contextmanager
def dask_cluster(workers):
    """Yields the scheduler's address, and its process before the workers'."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, Path(__file__).with_name("dask_node.py"), *arguments]
            # The service's one BLAS thread is not to be taken for granted there.
            environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
            node = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
            stack.enter_context(node)
            stack.callback(node.kill)
            return node

        scheduler = start()
        address = scheduler.stdout.readline().strip()
        started = [start(address) for _ in range(workers)]
        assert all(worker.stdout.readline().startswith("tcp://127.0.0.1:") for worker in started)
        yield address, [scheduler, *started]


@pytest.fixture(scope="module")
def scheduler():
    with dask_cluster(2) as (address, _):
        yield address


@pytest.fixture(scope="module")
def renamed():
    """A second version, which calls every pear a quince."""
    spectra = fruit()
    return specsort.train(
        spectra.replace(labels=[n.replace("pear", "quince") for n in spectra.labels]), "pca-lda"
    )


def finished(http, reply):
    assert reply.status_code == 202, reply.text
    return wait_for(
        lambda: (job := http.get(f"/jobs/{reply.json()['id']}").json())["finished_at"] and job, 200
    )


def result_of(http, reply):
    job = finished(http, reply)
    assert job["state"] == "succeeded", job["error"]
    return job["result"]


def test_the_model_search_gives_the_same_file_on_two_dask_workers(tmp_path, scheduler):
    spectra = fruit(per_class=6)
    rows = [["label", *spectra.x], *([label, *y] for label, y in zip(spectra.labels, spectra.y, strict=True))]
    table = "\n".join(",".join(map(str, row)) for row in rows).encode()
    files = []
    for name, where in {"local": {"job_workers": 1}, "dask": {"dask_scheduler": scheduler}}.items():
        with running(tmp_path / name, **where) as api:
            result_of(api.http, api.http.post("/models/m/train", files={"file": ("fruit.csv", table)}))
            model = loads(api.http.get("/models/m/versions/1").content)
        model.manifest = model.manifest.model_copy(update={"trained_at": None})
        files.append(model.to_bytes())
    assert hashlib.sha256(files[0]).digest() == hashlib.sha256(files[1]).digest()


def test_both_workers_work_and_the_works_own_errors_come_back(scheduler):
    with DaskExecutor(scheduler) as cluster:
        pids = set()
        wait_for(
            lambda: (
                pids.update(f.result() for f in [cluster.submit(os.getpid) for _ in range(8)])
                or len(pids) == 2
            )
        )
        assert os.getpid() not in pids
        with pytest.raises(DataError):
            cluster.submit(specsort.Spectra, [1, 2], [[1, 2, 3]]).result()
        cluster._release = "0.0"
        with pytest.raises(DaskError, match=r"worker runs specsort .*, and the service 0\.0"):
            cluster.submit(os.getpid).result()


def test_a_missing_cluster_fails_the_job_and_says_why(tmp_path, fruit_model, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.2s")
    with closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        with running(tmp_path, dask_scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}") as api:
            api.service.models.add("fruit", fruit_model.to_bytes(), "tests")
            job = finished(api.http, api.http.post("/models/fruit/reclassify"))
    assert job["state"] == "failed" and "cannot be reached" in job["error"]


def test_a_cluster_without_workers_fails_the_work_that_waits():
    with dask_cluster(0) as (address, _), DaskExecutor(address) as executor:
        executor._workerless_seconds = 0
        with pytest.raises(DaskError, match="has no workers"):
            executor.submit(os.getpid).result()


def test_a_dying_scheduler_fails_the_work_that_waits():
    with dask_cluster(1) as (address, (scheduler, worker)), DaskExecutor(address) as executor:
        # Only the scheduler's end may fail the work, however slow this machine is.
        executor._workerless_seconds = float("inf")
        assert executor.submit(os.getpid).result() == worker.pid
        waiting = executor.submit(time.sleep, 600)
        executor._timeout = 2
        scheduler.kill()
        with pytest.raises(DaskError, match="Check that its scheduler and workers run"):
            waiting.result()
        with pytest.raises(DaskError):
            executor.submit(os.getpid)


def test_reclassifying_only_adds_results_and_changes_no_verdict(tmp_path, fruit_model, renamed, scheduler):
    with open_lab(tmp_path, fruit_model, dask_scheduler=scheduler) as lab:
        conforming = lab.measure("pear", "pear", claimed="pear", lot="L7")
        lab.check("plum")
        held = lab.scan("apple")
        lab.service.models.add("fruit", renamed.to_bytes(), "tests")
        pages = f"/samples/{conforming['id']}", "/samples", "/instruments/probe", "/checks?instrument=probe"

        def look():
            return [lab.http.get(page).raise_for_status().json() for page in pages]

        shown, before, tables = look(), all_results(lab.http), rows_of(tmp_path / "data")
        job = finished(lab.http, lab.http.post("/models/fruit/reclassify", json={"version": 2}))
        summary = {"added": 4, "changed": 2, "verdicts": {"classified": 4}}
        assert job["result"] == {"model": "fruit", "version": 2, **summary}
        assert look() == shown and conforming["verdict"] == "conforms"
        after = rows_of(tmp_path / "data")
        for each in tables, after:  # an instrument's state is announced within a second of the check
            each["events"] = [row for row in each["events"] if row["type"] != "instrument.state"]
        assert {name for name in tables if tables[name] != after[name]} <= {
            "results",
            "jobs",
            "audit",
            "instrument_owners",
        }
        assert all_results(lab.http)[:4] == before
        added = {result["spectrum_id"]: result for result in all_results(lab.http)[4:]}
        for old in before:
            new, values = added[old["spectrum_id"]], lab.get(f"/spectra/{old['spectrum_id']}")["y"]
            confidence = pytest.approx(renamed.classify(values).confidence[0])
            assert new["confidence"] == (None if new["held"] else confidence)
            assert (new["job"], new["model_version"], new.get("sample_id")) == (job["id"], 2, None)
            assert all(new.get(name) == old.get(name) for name in ("sample", "lot", "held", "hold"))
        assert added[held["spectrum_id"]]["held"]
        assert lab.http.post("/models/fruit/reclassify", json={"version": 3}).status_code == 404
        with lab.client("operator") as operator:
            assert operator.post("/models/fruit/reclassify").status_code == 403


def test_a_cancelled_reclassification_resumes_without_doubling(api, renamed, fruit_model, monkeypatch):
    monkeypatch.setattr(reclassifying, "_RESULTS_AT_ONCE", 5)
    monkeypatch.setattr("specsort.review.reclassifying._BATCH_BYTES", 2000)
    service, settings = api.service, api.service.settings.model_copy(update={"job_workers": 1})
    service.models.add("fruit", renamed.to_bytes(), "tests")
    service.models.add("other", fruit_model.to_bytes(), "tests")
    for name, sample in (("fruit", "a"), ("fruit", "b"), ("other", "a")):
        api.http.post(f"/models/{name}/classify", json={"y": fruit().y.tolist(), "sample": sample})

    def run(cancel_at=None, **filters):
        def progress(done, total, what):
            if done == cancel_at:
                service.jobs.cancel(job_id, "tests")

        with service.database.write() as connection:
            job_id = jobs.add(connection, "reclassify", "fruit", "tests")["id"]
        with open_executor(settings) as executor:
            context = JobContext(settings, progress, executor, job_id)
            return reclassifying._reclassify("fruit", 2, Filters(model="fruit", **filters), context)["added"]

    def newer():
        return [result["spectrum_id"] for result in all_results(api.http) if result["model_version"] == 2]

    with pytest.raises(ConflictError):
        run(cancel_at=10, sample="a")
    assert 5 < (kept := len(newer())) <= 10
    assert [run(sample="a"), run(), run()] == [36 - kept, 36, 0]
    assert sorted(newer()) == sorted(result["spectrum_id"] for result in all_results(api.http)[:72])


@pytest.mark.parametrize("on_dask", [False, True])
def test_many_captures_get_the_maps_of_the_map_command(tmp_path, scheduler, on_dask):
    paths = [small_belt(seed).record(tmp_path / f"tray {seed}", 48) for seed in range(2)]
    with running(tmp_path / "data", job_workers=1, dask_scheduler=scheduler if on_dask else None) as api:
        api.service.models.add("m", belt_model().to_bytes(), "tests")
        with api.service.database.write() as connection:
            for number, path in enumerate([*paths, tmp_path / "gone.raw", paths[0]]):
                row = {
                    "instrument": "rig",
                    "name": path.stem,
                    "path": str(path),
                    "simulated": True,
                    "options": {},
                }
                captures.add(
                    connection, id=str(number), state="complete" if number < 3 else "recording", **row
                )
            jobs.end(connection, cancelled := jobs.add(connection, "map", "m", "tests")["id"], "cancelled")
        (leftover := tmp_path / "data/maps" / cancelled).mkdir(parents=True)
        order = {"captures": ["0", "1", "2"], "regions": True}
        *maps, lost = result_of(api.http, api.http.post("/models/m/maps", json=order))["maps"]
        assert "gone.raw is not where it was recorded" in lost["error"] and not lost["files"]
        assert not leftover.exists()
        for path, made in zip(paths, maps, strict=True):
            expected = map_capture(belt_model(), path, tmp_path / "expected", regions=True)
            assert made["objects"] == expected.objects != {}
            served = {api.http.get(api.url + url).content for url in made["files"]}
            assert served == {Path(file).read_bytes() for file in expected.files}
        assert api.http.get(api.url + maps[0]["files"][0].replace("/0/", "/2/")).status_code == 404
        for change, status in (
            ({"captures": ["3"]}, 409),
            ({"captures": ["9"]}, 404),
            ({"min_pixels": 0}, 422),
        ):
            assert api.http.post("/models/m/maps", json=order | change).status_code == status
