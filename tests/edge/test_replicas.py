"""Services that share a database."""

import os
import sys
from contextlib import ExitStack

import psutil
import pytest

from specsort.acquisition import instruments
from specsort.roles import Role
from specsort.store import leases, owners
from tests.serving import AXIS, all_results, api_client, fruit, running, two_columns, wait_for

FTIR = "/instruments/ftir"
END_WAITING_WRITERS = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted"


@pytest.fixture(autouse=True)
def quick_turns(monkeypatch):
    monkeypatch.setattr(instruments, "_TURN_SECONDS", 0.1)


def export(folder, number):
    (folder / f"{number}.csv").write_bytes(two_columns(AXIS, fruit().y[number]))


def folder_at(path):
    return {"ftir": {"kind": "folder", "folder": str(path), "settle_seconds": 0.1}}


def owner(served, path=FTIR):
    return served.http.get(path).json()["owner"]


def test_the_other_replica_shows_an_instrument_refuses_to_drive_it_and_inherits_it(
    tmp_path, database_url, monkeypatch
):
    monkeypatch.setattr(leases, "SILENT_TURNS", 10**6)
    exports = tmp_path / "exports"
    exports.mkdir()
    declared = folder_at(exports) | {
        "rig": {"kind": "specim-folder", "folder": tmp_path / "exports"},
        "nano": {"kind": "nirscan", "port": str(tmp_path / "absent")},
    }
    settings = {"database_url": database_url, "instruments": declared}
    with ExitStack() as first_one:
        first = first_one.enter_context(running(tmp_path / "data", **settings))
        with running(tmp_path / "data", **settings) as second:
            assert owner(first) is None and str(os.getpid()) in owner(second)
            (exports / "notes.csv").write_text("no spectrum")
            [listed] = wait_for(lambda: second.http.get(FTIR).json()["unreadable"])
            assert listed["path"] == "notes.csv"
            first.http.post("/cameras/rig/stop").raise_for_status()
            wait_for(lambda: not second.http.get("/cameras").json()["cameras"][0]["running"])
            for method, path, body in (
                ("POST", "/instruments/nano/scans", None),
                ("POST", "/instruments/nano/reference", None),
                ("PUT", "/instruments/nano/interval", {"seconds": 5}),
                ("POST", "/cameras/rig/start", None),
                ("GET", "/cameras/rig/map", None),
            ):
                reply = second.http.request(method, path, json=body)
                assert reply.status_code == 503 and owner(second) in reply.json()["detail"]

            first_one.close()
            wait_for(lambda: owner(second) is None)
            export(exports, 1)
            assert [result["sample"] for result in wait_for(lambda: all_results(second.http))] == ["1"]


def test_an_instrument_moves_to_the_replica_that_can_reach_it(tmp_path):
    (tmp_path / "mounted").mkdir()
    export(tmp_path / "mounted", 1)
    with (
        running(tmp_path / "data", instruments=folder_at(tmp_path / "absent")) as blind,
        running(tmp_path / "data", instruments=folder_at(tmp_path / "mounted")),
    ):
        wait_for(lambda: all_results(blind.http))
        wait_for(lambda: owner(blind) and blind.http.get(FTIR).json()["status"] == "connected")


def test_a_service_that_is_alone_writes_nothing_to_keep_its_instruments(tmp_path, monkeypatch):
    turns, turn = [], leases.Leases.turn
    monkeypatch.setattr(leases.Leases, "turn", lambda *given: turns.append(1) or turn(*given))
    with running(tmp_path / "data", instruments=folder_at(tmp_path / "absent")) as alone:
        monkeypatch.setattr(owners, "hold", lambda *_, **__: turns.append("write"))
        wait_for(lambda: len(turns) > 3)
        assert "write" not in turns and owner(alone) is None


@pytest.mark.skipif(sys.platform != "linux", reason="Its processes are those of the fault run.")
def test_real_replicas_share_changes_and_an_instrument_through_crashes(
    tmp_path, postgres, fruit_model, monkeypatch
):
    from benchmarks.faults.nodes import Node

    monkeypatch.setattr(leases, "SILENT_TURNS", 10**6)
    exports, url = tmp_path / "exports", postgres.new_database()
    exports.mkdir()
    settings = {"database_url": url, "instruments": folder_at(exports)}
    with Node(tmp_path / "process", **settings) as process:
        assert process.get(FTIR)["owner"] is None
        process.kill()
        process.start()
        assert process.get(FTIR)["owner"] is None

        with running(tmp_path / "standby", **settings) as standby:
            key = standby.service.keys.create("ann", Role.OPERATOR, "tests")
            for _ in range(2):
                standby.http.put("/models/fruit", content=fruit_model.to_bytes()).raise_for_status()
            with api_client(process.url, key) as ann:

                def classify():
                    return ann.post("/models/fruit/classify", json={"y": fruit().y[0].tolist()})

                assert classify().json()["results"][0]["model_version"] == 1
                standby.http.post("/models/fruit/activate", json={"version": 2}).raise_for_status()
                wait_for(lambda: classify().json()["results"][0]["model_version"] == 2)
                standby.service.keys.revoke("ann", "tests")
                wait_for(lambda: classify().status_code == 401)

            assert str(process.process.pid) in owner(standby)
            # Frozen in a write, it would hold the others up until Postgres ended its session.
            with standby.service.database.write() as connection:
                (frozen := psutil.Process(process.process.pid)).suspend()
                wait_for(lambda: frozen.status() == psutil.STATUS_STOPPED)
                connection.exec_driver_sql(END_WAITING_WRITERS)
            monkeypatch.setattr(leases, "SILENT_TURNS", 10)
            export(exports, 1)
            wait_for(lambda: owner(standby) is None, 120)
            frozen.resume()
            wait_for(lambda: process.get(FTIR)["owner"])
            export(exports, 2)
            wait_for(lambda: all_results(standby.http)[-1]["sample"] == "2")
            taken = [result["sample"] for result in all_results(standby.http) if result["instrument"]]
            assert taken == ["1", "2"]
