"""The service with the simulated camera behind the production driver."""

import base64
import json
import shutil
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest

from specsort.acquisition.cameras import worker
from specsort.acquisition.cameras.gige import FxOptions
from specsort.acquisition.cameras.live_map import KEPT_LINES, LiveMap
from specsort.demo.belt import BeltCamera
from specsort.errors import UnavailableError
from specsort.imaging.sorter import Sorter
from specsort.store import captures, snapshot
from specsort_drivers.simulators.fx import SimulatedFx
from specsort_drivers.specim import open_capture
from tests.serving import all_results, running, wait_for
from tests.specim.cubes import belt_model, small_belt
from tests.specim.mdrive import stage_port


class Rig:
    def __init__(self, api, camera):
        self.api, self.http, self.camera = api, api.http, camera

    def view(self):
        return self.http.get("/cameras/fx").json()

    def post(self, action, **body):
        return self.http.post(f"/cameras/fx/{action}", json=body or None)

    def do(self, *actions):
        return [self.post(action).raise_for_status().json() for action in actions][-1]

    def run_for(self, lines):
        wait_for(lambda: self.view()["counts"]["lines"] >= lines)

    def captures(self):
        return self.http.get("/captures").json()["captures"]


@contextmanager
def rig_in(folder, database_url=None, references=True, service=(), **settings):
    usual = {"kind": "specim-gige", "model": "belt", "rate": 300, "shutter_seconds": 0, "keep_free_gb": 0}
    options = FxOptions(**usual | {"reference_lines": 25} | settings)

    def prepare(service):
        service.models.install("belt", belt_model().to_bytes(), "tests")
        service.instruments.add(BeltCamera("fx", options, service.host, SimulatedFx(small_belt(stones=6))))

    with running(folder, prepare, database_url=database_url, **dict(service)) as api:
        rig = Rig(api, api.service.instruments["fx"])
        wait_for(lambda: rig.view()["samples"])
        if references:
            rig.do("references/dark", "references/white")
        yield rig


@pytest.fixture
def rig(tmp_path):
    with rig_in(tmp_path) as ready:
        yield ready


def test_a_run_gives_objects_a_live_map_and_a_recording(tmp_path, database_url):
    with rig_in(tmp_path, database_url) as rig:
        assert rig.do("start")["recording"] == "on"
        assert rig.post("start").status_code == rig.post("references/dark").status_code == 409
        rig.run_for(130)
        view, results, [capture] = rig.do("stop"), all_results(rig.http), rig.captures()
        shown = rig.http.get("/cameras/fx/map").json()
        later = rig.http.get(
            "/cameras/fx/map", params={"run": shown["run"], "after": shown["next"] - 2}
        ).json()
    belt, lines = rig.camera.simulator.belt, view["counts"]["lines"]
    whole = [result for result in results if result["object"]["last_line"] < 120]
    assert len(whole) == 20
    for result in whole:
        place = result["object"]
        item = belt.row(int(place["line"]) // 24)[int(place["sample"]) // 24]
        assert (place["line"], place["sample"]) == pytest.approx((item.line, item.column), abs=0.5)
        assert result["label"] in ({None} if item.label == "stone" else {item.label, None})
        took = datetime.fromisoformat(place["last_line_at"]) - datetime.fromisoformat(place["first_line_at"])
        lines_long = place["last_line"] - place["first_line"]
        assert took.total_seconds() == pytest.approx(lines_long / 300, abs=1e-3)
        assert place["last_line_at"] < result["created_at"]
        assert result["simulated"] and result["capture_id"] == capture["id"]
    assert sum(result["verdict"] == "classified" for result in whole) >= 13
    assert view["objects"] == Counter(result["label"] or result["verdict"] for result in results)
    assert (capture["state"], capture["lines"], capture["objects"]) == ("complete", lines, len(results))
    codes = np.frombuffer(base64.b64decode(shown["codes"]), np.uint8).reshape(-1, shown["width"])
    assert np.array_equal(codes > 0, belt.truth(shown["first_line"], len(codes)) > 0)
    assert (later["first_line"], later["next"]) == (lines - 2, lines)
    recorded = open_capture(tmp_path / "cameras/fx" / capture["name"])
    assert (recorded.cube.lines, set(recorded.references.present())) == (lines, {"dark", "white"})


def test_references_are_needed_checked_and_kept(tmp_path):
    with rig_in(tmp_path, references=False) as rig:
        assert "needs a white reference" in rig.post("start").json()["detail"]
        with pytest.raises(Exception, match="Lay the white tile"):
            rig.camera.simulator.belt.row = lambda _: []
            super(BeltCamera, rig.camera).take_camera_reference("white")
        taken = rig.do("references/dark", "references/white")["references"]
    with rig_in(tmp_path, references=False, exposure_ms=3) as rig:
        assert rig.view()["references"] == taken
        assert "Shorten the exposure" in rig.post("references/white").json()["detail"]
        assert "its dark's is 1.5" in rig.do("start")["warnings"][0]


def test_a_model_too_slow_for_the_camera_is_refused_with_both_rates(rig):
    camera = rig.camera._camera
    camera.info = replace(camera.info, rate=5e7)
    reply = rig.post("start")
    assert reply.status_code == 409
    assert "manages" in reply.json()["detail"] and "sends 50,000,000" in reply.json()["detail"]
    assert not rig.captures()


def test_a_start_by_hand_just_before_the_automatic_one_is_no_fault(rig):
    run = rig.do("start")["run"]
    rig.camera._start_by_itself()
    assert (rig.view()["run"], rig.view()["message"]) == (run, None)


def test_a_full_disk_stops_the_recording_and_nothing_else(rig, tmp_path, monkeypatch):
    rig.do("start")
    wait_for(lambda: rig.camera._recording._recorder.lines)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    view = wait_for(lambda: (seen := rig.view())["recording"] == "stopped" and seen)
    assert "The disk is full" in view["recording_message"]
    assert "The disk is full" in rig.http.get("/instruments/fx").json()["message"]
    wait_for(lambda: sum(rig.view()["objects"].values()) > sum(view["objects"].values()) + 4)
    rig.do("stop")
    [capture] = rig.captures()
    assert capture["state"] == "stopped"
    assert open_capture(tmp_path / "cameras/fx" / capture["name"]).cube.lines == capture["lines"]
    assert "The disk is full" in rig.post("start").json()["detail"]
    assert rig.post("start", record=False).json()["running"]


def test_lines_that_we_fall_behind_on_are_counted_and_still_recorded(rig, monkeypatch):
    release, push = threading.Event(), Sorter.push
    monkeypatch.setattr(worker, "_WAITING_BLOCKS", 8)
    monkeypatch.setattr(Sorter, "push", lambda *arguments: release.wait(60) and push(*arguments))
    rig.do("start")
    wait_for(lambda: rig.view()["counts"]["unclassified"])
    release.set()
    counts = rig.do("stop")["counts"]
    assert rig.captures()[0]["lines"] == counts["lines"] - counts["unrecorded"]
    assert rig.http.get("/cameras/fx/map").json()["next"] == counts["lines"] - counts["unclassified"]


def test_objects_wait_for_a_database_that_is_away(rig, monkeypatch):
    ingest, refused = rig.api.service.ingest, []

    def lose_the_answer(arrivals):
        refused.append(type(ingest).submit(ingest, arrivals).result())
        raise UnavailableError("The database is away.")

    with monkeypatch.context() as patch:
        patch.setattr(ingest, "submit", lose_the_answer)
        rig.do("start")
        wait_for(lambda: len(refused) > 1)
    view = rig.do("stop")
    samples = [result["sample"] for result in all_results(rig.http)]
    assert (
        len(samples)
        == len(set(samples))
        == sum(view["objects"].values())
        >= view["counts"]["lines"] // 24 * 4
    )


def test_without_a_model_it_records_and_a_crashs_recording_is_closed(tmp_path):
    with rig_in(tmp_path, model="later", record_lines=20) as rig:
        assert "no model named later" in rig.do("start")["warnings"][0]
        wait_for(lambda: rig.captures()[0]["state"] == "complete")
        assert rig.view()["running"]
        [capture] = rig.captures()
        rig.do("stop")
        with rig.api.service.database.write() as connection:
            captures.update(connection, capture["id"], state="recording", lines=0)
    with rig_in(tmp_path, references=False) as rig:
        assert [(each["state"], each["lines"]) for each in rig.captures()] == [("stopped", 20)]


def test_a_recording_counts_its_objects_while_it_runs_and_after_a_crash(tmp_path, database_url):
    with rig_in(tmp_path, database_url) as rig:
        for _ in range(2):
            rig.do("start")
            wait_for(lambda: rig.captures()[0]["objects"] >= 3)
            rig.do("stop")
        whole = rig.captures()
        for capture in whole:
            captures.update(rig.api.service.database, capture["id"], state="recording", objects=0)
    with rig_in(tmp_path, database_url, references=False) as rig:
        assert [each["objects"] for each in rig.captures()] == [each["objects"] for each in whole]


def test_the_warning_of_a_kept_version_stays(rig):
    rig.do("start")
    rig.http.put("/models/belt", content=belt_model().to_bytes())
    rig.http.post("/models/belt/activate", json={"version": 2}).raise_for_status()
    for pause in (0, snapshot.FRESH_SECONDS):
        time.sleep(pause)
        assert "This run keeps version 1; the next one uses version 2." in rig.camera.view().warnings


def test_a_stage_scan_is_one_measurement(tmp_path):
    with stage_port() as (controller, port):
        stage = {"port": port, "steps_per_mm": 10, "field_width_mm": 96, "end_mm": 60, "travel_mm_per_s": 600}
        with rig_in(tmp_path, stage=stage) as rig:
            request = {"json": {"sample": "tray 7"}, "headers": {"Idempotency-Key": "a"}}
            first, again = (
                rig.http.post("/instruments/fx/scans", **request).json()["results"] for _ in range(2)
            )
            assert not rig.view()["running"]
            assert [capture["objects"] for capture in rig.captures()] == [len(first)]
    assert first == again
    assert len(first) >= 4
    assert {result["sample"] for result in first} == {"tray 7"}
    assert controller.commands.count("MA 600") == 1


def test_a_slow_viewer_misses_lines_and_holds_nothing_up():
    live, lines = LiveMap(1), (np.arange(3000) % 251).astype(np.uint8)[:, None]
    for start in range(0, 3000, 1500):
        live.add(lines[start : start + 1500])
    first, codes = live.since(10)
    assert first == 3000 - KEPT_LINES
    assert np.array_equal(codes, lines[first:])
    assert live.since(9999)[1].shape == (0, 1)


def test_the_map_streams_as_events(rig):
    rig.do("start")
    lines, legend = 0, None
    with rig.http.stream("GET", "/cameras/fx/map/events") as stream:
        for row in filter(None, stream.iter_lines()):
            event = json.loads(row.removeprefix("data: "))
            codes = np.frombuffer(base64.b64decode(event["codes"]), np.uint8).reshape(-1, event["width"])
            assert event["first_line"] >= lines
            lines, legend = event["next"], event["legend"]
            assert lines == event["first_line"] + len(codes)
            if codes.any() and lines > 100:
                break
    assert legend[0]["name"] == "background"
    assert rig.http.get("/cameras/none/map/events").status_code == 404
