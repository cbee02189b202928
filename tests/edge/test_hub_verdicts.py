"""What a LIMS hears from a hub. The boxes' links are turned by hand, so nothing depends on timing."""

import random
import threading
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from specsort.edge import forwarder, measurements, receiving
from specsort.edge.link import Link
from specsort.settings import Settings
from specsort.store import awaited, logs, samples
from specsort.store.columns import timestamp
from specsort_models.errors import DataError
from tests.edge.pair import copy_database
from tests.lab.bench import Lab, export, open_lab, spectrum
from tests.serving import running

KEYS = {"bench": "key-of-the-bench", "line": "key-of-the-line"}
ORDER = {"sample": "S-1", "claimed": "apple", "reference": "O-1", "replicates": 1}


class Site:
    def __init__(self, stack, folder, model):
        self._stack, self._folder, self._model = stack, folder, model
        self.hub, self.links = self.start_hub("hub"), {}

    def start_hub(self, name):
        return Lab(self._stack.enter_context(running(self._folder / name, box_keys=KEYS)), None)

    def box(self, name="bench"):
        (self._folder / name).mkdir()
        box = self._stack.enter_context(open_lab(self._folder / name, self._model))
        box.name = name
        self.connect(box)
        return box

    def connect(self, box):
        settings = Settings(data_dir=self._folder, hub_url=self.hub.url, hub_key=KEYS[box.name])
        parts = box.service.database, box.service.models, box.service.ingest.judges
        self.links[box] = self._stack.enter_context(closing(Link(settings, *parts, threading.Event(), list)))

    def sync(self, box):
        for _ in range(2):
            self.links[box]._check_in()
            while self.links[box]._forwarder.send_next():
                pass

    def retry(self, box):
        self.hub.post(f"/boxes/{box.name}/retry")
        self.sync(box)

    def events(self):
        return self.hub.get("/feed", type=["sample.verdict", "hold.began", "hold.released"])["events"]

    def told(self):
        return [event["data"]["verdict"] for event in self.events()]

    def shown(self, sample):
        return self.hub.get(f"/samples/{sample['id']}")


@pytest.fixture
def site(tmp_path, fruit_model):
    with ExitStack() as stack:
        yield Site(stack, tmp_path, fruit_model)


def an_hour_passes(patch):
    def later(moment=None):
        return timestamp(moment or datetime.now(UTC) + timedelta(hours=1))

    for module in (samples, awaited):
        patch.setattr(module, "timestamp", later)


def refuse(patch, module, name):
    def fail(*given):
        if all(given):  # not for a batch without records
            raise DataError("Not today.")
        return []

    patch.setattr(module, name, fail)


def test_a_sample_with_a_refused_replicate_neither_expires_nor_counts_as_finished_early(site, monkeypatch):
    box = site.box()
    whole = box.measure("apple")
    early = box.post(f"/samples/{box.measure('pear', sample='S-2', replicates=2)['id']}/close")
    with monkeypatch.context() as patch:
        refuse(patch, measurements, "store")
        an_hour_passes(patch)
        site.sync(box)
        assert site.told() == []
        assert site.shown(whole)["verdict"] == site.shown(early)["verdict"] == "pending"
    site.retry(box)
    assert site.told() == ["conforms", "does_not_conform"]


def test_a_refused_event_takes_the_verdict_back_and_later_takes_its_own_place(site, monkeypatch):
    box = site.box()
    path = f"/samples/{box.measure('apple')['id']}/override"
    site.sync(box)
    box.post(path, verdict="inconclusive", reason="Smell")
    with monkeypatch.context() as patch:
        refuse(patch, receiving, "_follow_moves")
        site.sync(box)
    box.post(path, verdict="does_not_conform", reason="HPLC")
    site.sync(box)
    assert site.told() == ["conforms", "pending"]
    site.retry(box)
    assert site.told() == ["conforms", "pending", "does_not_conform"]


def test_a_batch_that_ends_within_a_scan_gives_no_verdict(site, monkeypatch):
    monkeypatch.setattr(forwarder, "_MOST_RECORDS", 1)
    box = site.box()
    box.post("/samples", sample="S-1", claimed="apple", replicates=1, instrument="probe")
    box.service.ingest(box.service.instruments["probe"].arrival([spectrum("apple"), spectrum("pear")]))
    site.sync(box)
    assert site.told() == ["inconclusive"]


def test_only_its_box_knows_that_a_sample_was_left_open(site, monkeypatch):
    box = site.box()
    box.service.watch.close()
    sample = box.measure("apple", replicates=2)
    site.sync(box)
    an_hour_passes(monkeypatch)  # on the hub's clock, since the box still has it open
    site.sync(box)
    assert (site.told(), site.shown(sample)["verdict"]) == ([], "pending")
    box.service.watch.turn()
    site.sync(box)
    assert (site.told(), site.shown(sample)["verdict"]) == (["inconclusive"], "inconclusive")


@pytest.mark.parametrize("most", [1, 1000])
def test_a_restored_hub_tells_nothing_under_a_new_id(site, tmp_path, monkeypatch, most):
    box = site.box()
    first = box.measure("apple", replicates=2)
    site.sync(box)
    copy_database(tmp_path / "hub", tmp_path / "restored")
    box.replicates(first, ["apple"])
    path = f"/samples/{first['id']}"
    for _ in range(2):
        box.post(f"{path}/override", verdict="does_not_conform", reason="Smell")
        site.sync(box)
    box.check("pear")
    box.check("apple")
    across = box.measure("apple", sample="S-2", replicates=2)
    box.post("/instruments/probe/release", reason="Cleaned")
    site.sync(box)
    box.replicates(across, ["apple"])
    site.sync(box)
    heard = {event["id"]: event["data"] for event in site.events()}
    assert len(heard) == 6

    monkeypatch.setattr(forwarder, "_MOST_RECORDS", most)
    an_hour_passes(monkeypatch)
    site.hub = site.start_hub("restored")
    site.connect(box)
    site.sync(box)
    again = {event["id"]: event["data"] for event in site.events()}
    assert {id_: data.get("verdict") for id_, data in again.items()} == {
        id_: data.get("verdict") for id_, data in heard.items()
    }


def test_a_verdict_that_returns_has_a_new_id(site):
    box = site.box()
    sample = box.measure("apple")
    site.sync(box)
    path = f"/samples/{sample['id']}/replicates/{sample['replicates'][0]['id']}"
    for _ in range(2):
        box.post(f"{path}/detach", reason="Wrong cup")
        site.sync(box)
        box.post(f"{path}/attach")
        site.sync(box)
    assert site.told() == ["conforms", "pending", "conforms", "pending", "conforms"]
    assert len({event["id"] for event in site.events()}) == 5


def test_a_boxs_sample_takes_no_file_on_the_hub(site, fruit_model):
    box = site.box()
    site.hub.service.models.install("fruit", fruit_model.to_bytes(), "tests")
    sample = box.post("/samples", sample="S-1", claimed="apple", model="fruit")
    site.sync(box)
    reply = site.hub.http.post(f"/samples/{sample['id']}/files", files={"file": ("a.csv", export("apple"))})
    assert (reply.status_code, site.shown(sample)["box"]) == (409, "bench")


def start(box, label):
    return box.replicates(box.post("/samples", sample="S-1", instrument="probe"), [label])


@pytest.fixture
def two_boxes(site):
    boxes = site.box("bench"), site.box("line")
    site.hub.post("/worklist", samples=[ORDER])
    for box in boxes:
        site.sync(box)
    return boxes


def test_an_entry_that_two_boxes_started_is_on_hold_until_one_cancels(site, two_boxes):
    bench, line = two_boxes
    first, second = start(bench, "apple"), start(line, "pear")
    site.sync(bench)
    site.sync(line)
    assert site.told() == ["conforms", "on_hold", "on_hold"]
    assert "also started on line/probe" in site.shown(first)["reason"]
    assert "also started on bench/probe" in site.shown(second)["reason"]
    assert [box["doubted"][0]["id"] for box in site.hub.get("/boxes")["boxes"]] == [first["id"], second["id"]]
    bench.post(f"/samples/{first['id']}/cancel", reason="Another jar")
    site.sync(bench)
    assert site.told()[3:] == ["cancelled", "does_not_conform"]
    assert not site.hub.get("/boxes/line")["doubted"]
    [entry] = site.hub.get("/worklist", state="started")["samples"]
    assert entry["sample_id"] == second["id"] and not bench.get("/worklist")["waiting"]


def test_a_late_cancelled_twin_is_not_the_last_word_on_a_reference(site, two_boxes):
    bench, line = two_boxes
    start(bench, "apple")
    line.post(f"/samples/{start(line, 'pear')['id']}/cancel", reason="Another jar")
    site.sync(bench)
    site.sync(line)
    assert site.told() == ["conforms", "cancelled", "conforms"]
    assert len({event["id"] for event in site.events()}) == 3


def test_a_verdict_on_an_entry_that_was_corrected_meanwhile_is_on_hold(site, two_boxes):
    bench, _ = two_boxes
    stale = start(bench, "apple")
    site.hub.post("/worklist", samples=[ORDER | {"claimed": "pear"}])
    site.sync(bench)
    assert site.told() == ["on_hold"] and "corrected" in site.shown(stale)["reason"]
    bench.post(f"/samples/{stale['id']}/cancel", reason="Old claim")
    start(bench, "apple")
    site.sync(bench)
    assert site.told() == ["on_hold", "cancelled", "does_not_conform"]


def test_an_entry_that_was_only_given_to_another_box_meanwhile_is_not_in_doubt(site, two_boxes):
    bench, _ = two_boxes
    start(bench, "apple")
    site.hub.post("/worklist", samples=[ORDER | {"box": "line"}])
    site.sync(bench)
    assert site.told() == ["conforms"] and not site.hub.get("/worklist")["waiting"]


def test_on_a_random_day_a_hub_tells_only_what_its_box_told_and_ends_with_the_same(site, monkeypatch):
    def fussy(connection, rows):
        if chance.random() < share:
            raise DataError("Not today.")
        follow(connection, rows)

    chance, share, follow, box = random.Random(3), 0.3, receiving._follow_moves, site.box()
    monkeypatch.setattr(receiving, "_follow_moves", fussy)
    for number in range(8):
        labels = chance.choices(["apple", "apple", "pear"], k=chance.randint(1, 2))
        sample = box.measure(*labels, sample=f"S-{number}", replicates=2)
        replicate = f"replicates/{sample['replicates'][0]['id']}"
        for action in [
            *chance.choices([f"{replicate}/detach", f"{replicate}/attach", "override"], k=3),
            "close",
        ]:
            verdict = {"verdict": chance.choice(["conforms", "inconclusive"])} if action == "override" else {}
            box.http.post(
                f"/samples/{sample['id']}/{action}",
                json=(verdict | {"reason": "Why"}) if action.endswith(("detach", "override")) else None,
            )
            if chance.random() < 0.3:
                site.sync(box)
    site.sync(box)
    share = 0
    site.retry(box)

    def told(lab):
        events = (event["data"] for event in lab.get("/feed", type="sample.verdict")["events"])
        return [(each["id"], each["verdict"], len(each["replicates"])) for each in events]

    assert {each for each in told(site.hub) if each[1] != "pending"} <= set(told(box))
    assert {each[0]: each for each in told(site.hub)} == {each[0]: each for each in told(box)}


class Lims:
    """It drops an id that it has had, and goes by the last event."""

    def __init__(self, site, folder):
        self._site, self._folder, self._heard = site, folder, {}
        copy_database(folder / "hub", folder / "restored")

    def hear(self):
        for event in self._site.events():
            self._heard.setdefault(event["id"], event["data"]["verdict"])
        return list(self._heard.values())

    def restore_hub(self, *boxes):
        self.hear()
        self._site.hub = self._site.start_hub("restored")
        for box in boxes:
            self._site.connect(box)
            self._site.sync(box)


def test_a_verdict_that_returned_while_the_hub_was_lost_is_told(site, tmp_path):
    box = site.box()
    sample = box.measure("apple")
    path = f"/samples/{sample['id']}/replicates/{sample['replicates'][0]['id']}"
    site.sync(box)
    lims = Lims(site, tmp_path)
    box.post(f"{path}/detach", reason="Wrong cup")
    site.sync(box)
    box.post(f"{path}/attach")
    lims.restore_hub(box)
    assert lims.hear() == ["conforms", "pending", "conforms"]


def test_a_restored_hub_does_not_take_back_an_expiry(site, tmp_path, monkeypatch):
    box = site.box()
    sample = box.measure("apple", "apple")
    site.sync(box)
    lims = Lims(site, tmp_path)
    for each in sample["replicates"]:
        box.post(f"/samples/{sample['id']}/replicates/{each['id']}/detach", reason="Wrong cup")
        site.sync(box)
    an_hour_passes(monkeypatch)
    box.service.watch.turn()
    site.sync(box)
    lims.restore_hub(box)
    assert lims.hear() == ["conforms", "pending", "inconclusive"]


def test_a_doubt_that_ended_while_the_hub_was_lost_is_told(site, tmp_path, two_boxes):
    (bench, line), lims = two_boxes, Lims(site, tmp_path)
    start(bench, "apple")
    wrong = start(line, "pear")
    site.sync(bench)
    site.sync(line)
    line.post(f"/samples/{wrong['id']}/cancel", reason="Another jar")
    lims.restore_hub(line, bench)
    assert lims.hear() == ["conforms", "on_hold", "on_hold", "cancelled", "conforms"]


def test_an_entry_that_its_box_measured_again_is_repeated_under_the_same_ids(site, tmp_path, two_boxes):
    bench, lims = two_boxes[0], Lims(site, tmp_path)
    bench.post(f"/samples/{start(bench, 'pear')['id']}/cancel", reason="Another jar")
    site.sync(bench)
    start(bench, "apple")
    site.sync(bench)
    lims.restore_hub(bench)
    assert lims.hear() == site.told() == ["cancelled", "conforms"]


def test_an_entry_that_expired_offline_and_was_measured_again_is_not_in_doubt(site, two_boxes, monkeypatch):
    bench, _ = two_boxes
    bench.service.watch.close()
    with monkeypatch.context() as patch:
        earlier = datetime.now(UTC) - timedelta(hours=1)
        for module in (logs, samples):
            patch.setattr(module, "timestamp", lambda moment=earlier: timestamp(moment))
        bench.post("/samples", sample="S-1", instrument="probe")
    site.sync(bench)
    start(bench, "apple")
    site.sync(bench)
    assert site.told() == ["conforms", "inconclusive", "conforms"]


def test_two_boxes_own_lists_may_use_the_same_id(site):
    for box in site.box("bench"), site.box("line"):
        box.post("/worklist", samples=[ORDER | {"reference": None}])
        start(box, "apple")
        site.sync(box)
    assert site.told() == ["conforms", "conforms"]


def test_a_lot_added_at_the_bench_hides_no_correction(site):
    box, order = site.box(), ORDER | {"reference": None}
    site.hub.post("/worklist", samples=[order])
    site.sync(box)
    box.replicates(box.post("/samples", sample="S-1", lot="L7", instrument="probe"), ["apple"])
    site.hub.post("/worklist", samples=[order | {"claimed": "pear"}])
    site.sync(box)
    assert site.told() == ["on_hold"]


def test_a_refused_event_that_is_sent_again_before_stored_ones_gets_its_verdict(site, monkeypatch):
    box = site.box()
    path = f"/samples/{box.measure('apple')['id']}/override"
    site.sync(box)
    box.post(path, verdict="inconclusive", reason="Smell")
    with monkeypatch.context() as patch:
        refuse(patch, receiving, "_follow_moves")
        patch.setattr(Link, "_save_marks", lambda _: None)  # as if the box were then killed
        site.sync(box)
    box.post(path, verdict="does_not_conform", reason="HPLC")
    site.links[box]._forwarder.send_next()
    monkeypatch.setattr(forwarder, "_MOST_RECORDS", 1)
    site.connect(box)
    site.sync(box)
    assert site.told() == ["conforms", "pending", "does_not_conform"]
