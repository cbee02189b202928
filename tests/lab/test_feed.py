"""The feed, as a LIMS and an output read it."""

import itertools
import json
import random
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

import specsort
from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.edge import hub
from specsort.edge.batches import Batch
from specsort.edge.messages import BoxReport
from specsort.edge.receiving import receive
from specsort.errors import ConflictError
from specsort.roles import Role
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store import awaited, feed, samples
from specsort.store.columns import timestamp
from specsort.store.results import results
from specsort_migrations.versions import r013_feed
from tests.lab.bench import open_lab, spectrum
from tests.serving import wait_for

LAB_TYPES = ["sample.verdict", "hold.began", "hold.released"]


def told(lab, **more):
    events = lab.get("/feed", type=LAB_TYPES, **more)["events"]
    return [
        (e["data"]["sample"], e["data"]["verdict"]) if "verdict" in e["data"] else e["type"] for e in events
    ]


def test_a_verdict_follows_its_results_and_only_a_change_is_news(small_lab):
    lab = small_lab
    sample = lab.measure("apple", "apple")
    events = lab.get("/feed", type=["result", "sample.verdict"])["events"]
    assert [event["data"] for event in events] == [*lab.get("/results")["results"], sample]
    path, replicate = f"/samples/{sample['id']}", sample["replicates"][0]["id"]
    lab.post(f"{path}/replicates/{replicate}/detach", reason="Wrong cup")
    lab.post(f"{path}/replicates/{replicate}/attach")
    for _ in range(2):
        lab.post(f"{path}/override", verdict="does_not_conform", reason="Smell")
    lab.post(f"{path}/cancel", reason="Wrong lot")
    verdicts = ["conforms", "pending", "conforms", "does_not_conform", "cancelled"]
    assert told(lab) == [("S-1", verdict) for verdict in verdicts]
    assert lab.get("/feed", type=["result", "sample.verdict"], limit=3)["events"] == events


def test_other_grounds_for_the_same_verdict_are_news(small_lab):
    sample = small_lab.measure("pear", "pear")
    path = f"/samples/{sample['id']}"
    for _ in range(2):
        small_lab.post(f"{path}/override", verdict="does_not_conform", reason="Confirmed by HPLC")
    last = small_lab.post(f"{path}/replicates/{sample['replicates'][0]['id']}/detach", reason="Wrong cup")
    assert told(small_lab) == [("S-1", "does_not_conform")] * 3
    assert small_lab.get("/feed", type="sample.verdict")["events"][-1]["data"] == last


def test_a_stream_that_is_cut_before_its_first_event_misses_none(small_lab):
    path = "/feed/events?type=result&after=latest"
    small_lab.scan("apple")
    with small_lab.http.stream("GET", path) as reply:
        place = next(line for line in itertools.islice(reply.iter_lines(), 2) if line.startswith("id: "))
    missed = small_lab.scan("pear")
    with small_lab.http.stream("GET", path, headers={"Last-Event-ID": place[4:]}) as reply:
        assert missed["id"] in next(line for line in reply.iter_lines() if line.startswith("data: "))


def test_a_hold_and_its_release(lab):
    lab.check("pear")
    held = lab.measure("apple")
    before = lab.get("/feed", type=["result", *LAB_TYPES])["events"]
    lab.check("apple")
    lab.post("/instruments/probe/release", reason="Cleaned")
    assert told(lab) == [
        "hold.began",
        ("CHECK-1", "does_not_conform"),
        ("S-1", "on_hold"),
        ("CHECK-2", "conforms"),
        "hold.released",
        ("S-1", "conforms"),
    ]
    after = lab.get("/feed", type=["result", *LAB_TYPES])["events"]
    assert after[: len(before)] == before
    assert (before[-2]["data"]["held"], before[-2]["data"]["label"]) == (True, None)
    assert after[-2]["data"] == lab.get(f"/holds/{held['replicates'][0]['hold']['id']}")
    assert after[-1]["data"] == lab.get(f"/samples/{held['id']}")


def test_an_expiry_and_an_instruments_state_come_by_themselves(small_lab, monkeypatch):
    monkeypatch.setattr(samples, "IDLE_LIMIT", timedelta(seconds=0.2))
    small_lab.post("/samples", sample="S-1", claimed="apple", instrument="probe")
    assert wait_for(lambda: told(small_lab)) == [("S-1", "inconclusive")]
    small_lab.service.watch.turn()
    small_lab.service.instruments._crashes["probe"] = "Unplugged"
    small_lab.service.watch.turn()
    states = [event["data"] for event in small_lab.get("/feed", type="instrument.state")["events"]]
    assert [state["status"] for state in states if state["id"] == "probe"] == ["connected", "fault"]
    assert states[-1] == small_lab.get("/instruments/probe")
    assert len(told(small_lab)) == 1


def test_polling_the_stream_and_the_client_agree(small_lab):
    lab = small_lab
    lab.measure("apple")
    page = lab.get("/feed", type=["result", "sample.verdict"])
    with specsort.Client(lab.url, lab.http.headers["Authorization"].split()[1]) as client:
        first, second = client.feed(types=["result", "sample.verdict"])
        assert [first, second] == [
            e | {"cursor": c} for e, c in zip(page["events"], page["cursors"], strict=True)
        ]
        threading.Timer(0.1, lab.scan, ["pear"]).start()
        assert next(client.feed(second["cursor"], types="result", follow=True))["data"]["label"] == "pear"
    resumed = {"Last-Event-ID": str(first["cursor"])}
    with lab.http.stream("GET", "/feed/events?type=sample.verdict", headers=resumed) as reply:
        lines = reply.iter_lines()
        assert next(lines) == f"id: {second['cursor']}"
        assert json.loads(next(lines).removeprefix("data: ")) == page["events"][1]
    assert lab.http.get("/feed?after=999").status_code == 409
    assert lab.http.get("/feed?type=verdict").status_code == 422


def test_any_page_agrees_with_a_plain_list(lab):
    """Results and other events in random order, with gaps in the serial numbers, and restores."""
    lab.service.watch.close()
    database, chance = lab.service.database, random.Random(7)
    lab.service.ingest(lab.service.instruments["probe"].arrival([spectrum("apple")]))
    with database.write() as connection:
        row = connection.execute(results.select()).one()._asdict()
        for step in range(60):
            if (kind := chance.choice(["result", "result", "hold.began", "hold.released"])) == "result":
                row |= {"seq": row["seq"] + chance.choice([1, 1, 4]), "id": f"{step:032}"}
                connection.execute(results.insert(), row | {"created_at": timestamp()})
            else:
                feed.add(connection, kind, "", str(step), {"id": f"{step:032}"})
            if step % 25 == 24:
                feed.jump(connection)
    whole = feed.after(database, 0, 1000).entries[-60:]
    assert [int(event["data"]["id"]) for _, event in whole] == list(range(60))
    assert [cursor for cursor, _ in whole] == sorted({cursor for cursor, _ in whole})
    with database.read() as connection:
        for at, (cursor, event) in enumerate(whole):
            types, limit = (
                chance.choice([[], ["result"], LAB_TYPES, ["result", "hold.began"]]),
                chance.randint(1, 9),
            )
            rest = [entry for entry in whole[at + 1 :] if not types or entry[1]["type"] in types]
            page = feed.after(connection, cursor, limit, types)
            assert page.entries == rest[:limit]
            assert feed.after(connection, page.next, 99, types).entries == rest[limit:]
            assert feed.backlog(connection, cursor, LAB_TYPES) == sum(
                e["type"] != "result" for _, e in whole[at + 1 :]
            )
            since = feed.cursor_at(connection, event["created_at"])
            assert feed.after(connection, since, 1).entries == [(cursor, event)]
        assert feed.backlog(connection, feed.latest(connection)) == 0
        with pytest.raises(ConflictError, match="past the last"):
            feed.after(connection, feed.latest(connection) + 1, 1)


def test_an_upgrade_keeps_track_of_open_and_held_samples(tmp_path, fruit_model, database_url, monkeypatch):
    monkeypatch.setattr("specsort.acquisition.watch._TURN_SECONDS", 999)
    with open_lab(tmp_path, fruit_model, database_url=database_url) as lab:
        lab.measure("apple", sample="DONE")
        lab.check("pear")
        held = lab.measure("apple", sample="HELD")
        opened = lab.post("/samples", sample="OPEN", claimed="apple", instrument="ftir")
        with lab.service.database.write() as connection:
            for table in ("events", "feed_jumps", "awaited_samples"):
                connection.exec_driver_sql(f"DROP TABLE {table}")
            if database_url:
                connection.exec_driver_sql("DROP FUNCTION events_refuse")
            with Operations.context(MigrationContext.configure(connection)):
                r013_feed.upgrade()
            assert awaited.due(connection) == [opened["id"]]
            assert awaited.on(connection, "probe") == [held["id"]]
        assert [event["data"] for event in lab.get("/feed")["events"]] == lab.get("/results")["results"]
        lab.check("apple")
        lab.post("/instruments/probe/release", reason="Cleaned")
        assert told(lab) == [("CHECK-2", "conforms"), "hold.released", ("HELD", "conforms")]


def test_a_cursor_that_a_restore_lost_skips_nothing(small_lab, tmp_path, fruit_model):
    small_lab.post("/samples", sample="S-1", claimed="apple", replicates=1, instrument="probe")
    back_up(small_lab.service.settings, tmp_path / "backup.zip")
    small_lab.scan("apple", sample="S-1")
    lost = small_lab.get("/feed")
    restored = Settings(data_dir=tmp_path / "restored")
    restore(restored, tmp_path / "backup.zip", "tests")
    with closing(open_database(restored)) as database:
        [(cursor, event)] = feed.after(database, lost["next"], 9).entries
    assert cursor > lost["next"] and event["id"] not in {each["id"] for each in lost["events"]}
    assert (event["data"]["sample"], event["data"]["verdict"]) == ("S-1", "inconclusive")


def test_a_released_boxs_sample_expires_only_once_the_box_has_sent_all(small_lab):
    def check_in(backlog):
        report = {"protocol": 1, "release": "", "oldest_waiting": None, "instruments": [], "models": []}
        hub.check_in(database, "bench", BoxReport(**report, backlog=backlog))

    database, old = small_lab.service.database, "2020-01-01T00:00:00.000000Z"
    row = {"id": "1" * 32, "created_at": old, "actor": "ann", "instrument": "nir", "model": "fruit"}
    row |= {"sample": "S-1", "sample_key": "s-1", "claimed": "apple", "planned": 1, "is_check": False}
    row |= dict.fromkeys(["lot", "lot_key", "request_key"])
    small_lab.service.keys.create("bench", Role.EDGE, "tests")
    receive(database, small_lab.service.models, "bench", Batch("samples", rows=[row]))
    small_lab.service.watch.turn()
    check_in(backlog=0)  # it cannot know yet whether the hub was restored
    check_in(backlog=1)
    assert told(small_lab) == []
    check_in(backlog=0)
    assert told(small_lab) == [("S-1", "inconclusive")]
