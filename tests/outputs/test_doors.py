"""The folder, the routes, /metrics, `doctor` and the settings."""

import csv
import json
import shutil

import pytest
import structlog

from specsort.doctor import examine
from specsort.errors import ConfigError
from specsort.outputs.folder import file_stem
from specsort.outputs.kinds import configured, exposures
from specsort.settings import Settings
from tests.lab.bench import open_lab
from tests.outputs.station import station
from tests.receivers import SECRET
from tests.serving import wait_for


def rows_in(folder):
    texts = (file.read_text("utf-8-sig") for file in sorted(folder.glob("*.csv")))
    return [row for text in texts for row in csv.DictReader(text.splitlines(keepends=True))]


def test_a_labs_day_reaches_a_folder_and_every_door_shows_a_failing_webhook(tmp_path, fruit_model, receiver):
    verdicts, everything = tmp_path / "lims" / "in", tmp_path / "all"
    types = ["result", "sample.verdict", "hold.began", "instrument.state"]
    tables = {
        "files": {"kind": "folder", "folder": verdicts},
        "all": {"kind": "folder", "folder": everything, "types": types},
        "json": {"kind": "folder", "folder": tmp_path / "json", "format": "json"},
        "lims": receiver.table | {"types": ["sample.verdict"]},
    }
    receiver.answer = lambda _: 401
    with structlog.testing.capture_logs() as logs, open_lab(tmp_path, fruit_model, outputs=tables) as lab:
        sample = lab.measure("apple", "apple", sample="=../Öl;+1", lot="@7")
        lab.post(f"/samples/{sample['id']}/override", verdict="does_not_conform", reason="smell")
        lab.check("plum")
        events = lab.get("/feed", type="sample.verdict")["events"]
        wait_for(lambda: [each["backlog"] for each in lab.get("/outputs")["outputs"]] == [0, 0, 0, 3])
        state = wait_for(lambda: (now := lab.get("/outputs/lims"))["status"] == "failing" and now)
        assert state["last_error"] == f"{receiver.url} answered 401 Unauthorized."
        metrics = lab.http.get(f"{lab.url}/metrics").text
        assert 'specsort_output_backlog{output="lims"} 3.0' in metrics and "401 Unauthorized" in metrics
        findings = dict(examine(Settings(data_dir=tmp_path / "data", outputs=tables)))
        assert findings["output files"].level == "ok" and findings["output lims"].level == "problem"
        assert "Backlog: 3. " + state["last_error"] in findings["output lims"].text
        assert lab.post("/outputs/lims/test") == {"delivered": False, "error": state["last_error"]}
        with lab.client("operator") as operator:
            for action in ("test", "replay", "skip"):
                assert operator.post(f"/outputs/lims/{action}", json={}).status_code == 403
        assert lab.http.post("/outputs/other/test").status_code == 404
        assert lab.http.post("/outputs/lims/replay", json={"since": "yesterday"}).status_code == 422
        lab.post("/outputs/lims/skip", event=events[0]["id"], reason="entered by hand")
        lab.post("/outputs/lims/replay", since="2020-01-01", reason="the LIMS was restored")
        receiver.answer = lambda _: 200
        assert lab.post("/outputs/lims/test")["delivered"]
        wait_for(lambda: not lab.get("/outputs/lims")["backlog"])
        trail = lab.get("/audit", subject="lims")["entries"]
    assert [event for event in receiver.events if event["type"] != "test"] == events
    assert [entry["action"].split()[1] for entry in trail] == ["tested", "replayed", "skipped", "tested"]
    shown = repr([state, metrics, findings, trail, logs, lab.service.settings])
    assert "hush" not in shown and SECRET[6:30] not in shown

    rows = rows_in(verdicts)
    assert [row["event_id"] for row in rows] == [event["id"] for event in events]
    assert [row["verdict"] for row in rows[:2]] == ["conforms", "does_not_conform"]
    assert (rows[0]["sample"], rows[0]["lot"], rows[0]["id"]) == ("'=../Öl;'+1", "'@7", sample["id"])
    assert len(list(verdicts.iterdir())) == 3 and len(list(verdicts.glob("*Z_-Öl-1_*.csv"))) == 2
    assert {row["event_type"] for row in rows_in(everything)} >= set(types[:3])
    assert [json.loads(file.read_bytes()) for file in sorted((tmp_path / "json").iterdir())] == events


def test_a_folder_that_has_gone_is_waited_for_and_not_made_again(tmp_path):
    table = {"kind": "folder", "folder": (share := tmp_path / "share"), "types": ["result"]}
    with station(tmp_path / "data", out=table) as service:
        service.measure()
        service.settled()
        shutil.rmtree(share)
        made = service.measure(2)
        service.failing()
    with station(tmp_path / "data", out=table) as service:
        assert "connect its drive" in service.outputs.send_test("out", "ann")
        share.mkdir()
        service.settled()
    assert [row["event_id"] for row in rows_in(share)] == made


def test_the_longest_sample_name_fits_a_file_name():
    event = {"id": "a" * 32, "created_at": "2027-01-04T08:00:00.000000Z", "data": {"sample": "𠀀" * 256}}
    assert len(f".{file_stem(event)}.json.partial".encode()) <= 255


WEBHOOK = {"kind": "webhook", "url": "http://127.0.0.1/hush", "secret": SECRET}
MQTT = {"kind": "mqtt", "url": "mqtt://127.0.0.1"}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"kind": "email"}, "kind must be one of"),
        (WEBHOOK | {"secret": "hush hush hush hush hush hush"}, "secret: it must be whsec_"),
        (WEBHOOK | {"url": "lims.example/hush"}, "url: it must begin like https"),
        (WEBHOOK | {"types": ["verdict"]}, "'sample.verdict'"),
        (WEBHOOK | {"types": []}, "at least 1"),
        (WEBHOOK | {"sceret": "hush"}, "sceret: there is no such setting"),
        (MQTT | {"url": "mqtt://box:hush#1@127.0.0.1"}, "url: it must begin like mqtts"),
        (MQTT | {"url": "mqtt://127.0.0.1/hush"}, "only an address"),
        (MQTT | {"topic": "plant/#"}, "topic: it must be like"),
    ],
)
def test_a_wrong_table_is_explained_without_its_secrets(table, words):
    with pytest.raises(ConfigError, match=words) as raised:
        configured(Settings(outputs={"out": table}), "out")
    assert "hush" not in str(raised.value)


def test_only_plain_traffic_that_leaves_the_computer_is_warned_of():
    def warnings(url):
        return list(exposures(configured(Settings(outputs={"out": WEBHOOK | {"url": url}}), "out")))

    assert warnings("https://lims.example") == warnings("http://localhost:81") == []
    assert "reach http://lims.example unencrypted" in warnings("http://me:hush@lims.example/hush")[0]
