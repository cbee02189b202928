import threading

from specsort.edge import link
from specsort.standards import judges
from specsort.standards.stored import Rejudging
from tests.edge.pair import BOX_KEY, drained, port_of
from tests.relay import Relay
from tests.serving import running, wait_for
from tests.standards.units import SHELF, open_units, table


def test_a_box_moves_what_it_is_assigned_and_the_hub_recomputes(
    tmp_path, monkeypatch, fruit_model, retrained, of_other_material
):
    for name in ("CHECK_IN_SECONDS", "_IDLE_SECONDS", "_FIRST_PAUSE_SECONDS", "_LONGEST_PAUSE_SECONDS"):
        monkeypatch.setattr(link, name, 0.1)
    with (
        running(tmp_path / "hub", box_keys={"bench": BOX_KEY}) as hub,
        Relay(port_of(hub)) as relay,
        open_units(tmp_path / "box", None, dataset=False, hub_url=relay.url, hub_key=BOX_KEY) as box,
    ):

        def assign(content):
            version = hub.http.put("/models/fruit", content=content).json()["version"]
            hub.http.put("/boxes/bench/models/fruit", json={"version": version}).raise_for_status()
            wait_for(lambda: box.service.models.active("fruit") == version)

        def use():
            return hub.http.get("/boxes/bench").json()["models"][0]

        assign(fruit_model.to_bytes())
        relay.mode = "cut"
        route, _ = box.draft(count=0)
        box.http.post(f"{route}/originals", files={"file": ("first.csv", table(SHELF[::6]))})
        for name in SHELF.samples[::6].tolist():
            box.post(f"{route}/scans", sample=name)
        box.post(f"{route}/accept", reason="While the network is down")
        results = [box.scan("pear")]
        relay.mode = "open"
        assign(retrained)
        results.append(box.scan("pear"))
        drained(box)

        for result, parent in zip(results, (1, 2), strict=True):
            here, there = (
                end.http.get(f"/results/{result['id']}/recomputation").json() for end in (box, hub)
            )
            assert (there["same"], there["model_sha256"]) == (True, here["model_sha256"])
            assert (there["stored"]["model"], there["stored"]["label"]) == ("fruit", "pear")
            moved = hub.http.get("/models/fruit").json()["moved"][parent - 1]
            assert (moved["version"], moved["moved_from"]) == (there["stored"]["model_version"], parent)
        wait_for(lambda: use()["use"] == "in_use")
        assert hub.http.put("/boxes/bench/models/fruit", json={"version": 1001}).status_code == 409
        assert hub.http.get("/audit", params={"subject": "bench/second"}).json()["entries"]

        # The hub has no standards, so it must not judge these spectra with an unmoved version.
        ours = hub.service.models.get("fruit", 2)
        stored = [hub.http.get(f"/results/{result['id']}").json() for result in results]
        assert list(Rejudging(hub.service.database, hub.service.models, ours).sort(stored)) == [
            (None, stored)
        ]

        assign(of_other_material)
        wait_for(lambda: "could not be moved to second" in (use()["message"] or ""))
        assert box.scan("pear")["model_version"] == 1002

        drained(box)
        box.service.link.close()
        with open_units(tmp_path / "new", None, dataset=False, hub_url=hub.url, hub_key=BOX_KEY) as new:
            wait_for(lambda: new.service.models.active("fruit"))
            result = new.scan("pear")
            assert (result["model_version"], "standards were lost" in result["reason"]) == (None, True)
            assert new.scan("pear", on="first")["model_version"]
            new.post(f"{route}/undo", reason="Another instrument too")
            drained(new)
            assert new.scan("pear")["model_version"]


def test_a_replaced_box_with_its_own_model_hears_its_hub_before_it_judges(tmp_path, monkeypatch, fruit_model):
    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}) as hub:
        reach = {"hub_url": hub.url, "hub_key": BOX_KEY}
        with open_units(tmp_path / "old", fruit_model, **reach) as old:
            old.standardise()
            drained(old)

        # The hub answers only once a spectrum has asked for its judge.
        asked, check_in, choose = threading.Event(), link.Link._check_in, judges.Judges.choose
        monkeypatch.setattr(judges, "_HUB_SECONDS", 60)
        monkeypatch.setattr(link.Link, "_check_in", lambda self: asked.wait(60) and check_in(self))
        monkeypatch.setattr(
            judges.Judges,
            "choose",
            lambda self, on, name: (on == "second" and asked.set()) or choose(self, on, name),
        )
        with open_units(tmp_path / "new", fruit_model, dataset=False, **reach) as new:
            assert "standards were lost" in new.scan("pear")["reason"]


def test_a_hub_that_never_answers_does_not_stop_the_bench(tmp_path, monkeypatch, fruit_model):
    monkeypatch.setattr(judges, "_HUB_SECONDS", 0.05)
    monkeypatch.setattr(link.Link, "_step", lambda self: self._stopping.wait())
    with (
        running(tmp_path / "hub") as hub,
        open_units(tmp_path / "box", fruit_model, False, hub_url=hub.url, hub_key=BOX_KEY) as box,
    ):
        assert box.scan("pear", on="first")["label"] == "pear"
