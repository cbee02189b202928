import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import specsort
from specsort.acquisition.nirscan.turns import MAX_WAITING, Turns
from specsort.demo.nirscan import BENCHES
from specsort.errors import ConfigError, UnavailableError
from specsort_drivers.formats import read_bytes
from specsort_drivers.simulators.nirscan import ScanFault, WireFault
from tests.nirscan.exports import gui_files
from tests.serving import all_results, running, wait_for

NANO = "/instruments/nano"


def serving(tmp_path, database_url=None, **table):
    instruments = {"nano": {"kind": "nirscan"} | table}
    return running(tmp_path / "data", database_url=database_url, instruments=instruments)


def state_once(http, status):
    return wait_for(lambda: (state := http.get(NANO).json())["status"] == status and state)


def scanned(http, **request):
    reply = http.post(f"{NANO}/scans", **request)
    assert reply.status_code == 200, reply.text
    [result] = reply.json()["results"]
    return http.get(f"/spectra/{result['spectrum_id']}").json()


def grey(level):
    return lambda nm: np.full_like(nm, level)


def test_papers_routine_stores_the_mean_and_every_raw_scan(firmware, bench, tmp_path):
    levels = iter([0.3, 0.3, 0.5])
    firmware.optics.sample = lambda nm: grey(next(levels))(nm)
    with serving(tmp_path, port=bench.port, points=400, scans=3) as api:
        details = state_once(api.http, "connected")["details"]
        assert (details["serial"], details["reference"]) == ("SIM0001", "factory")
        spectrum = scanned(api.http, json={"sample": "lot 7"})
        original = api.http.get(f"/spectra/{spectrum['id']}/original").content
    assert (spectrum["sample"], spectrum["simulated"], len(spectrum["x"])) == ("lot 7", True, 400)
    with zipfile.ZipFile(io.BytesIO(original)) as archive:
        scans = [read_bytes(archive.read(name), name)[0].y[0] for name in archive.namelist()]
    assert np.median(scans, axis=1) == pytest.approx([0.3, 0.3, 0.5], abs=1e-3)
    assert_allclose(spectrum["y"], np.mean(scans[:2], axis=0))
    assert firmware.eeprom_writes == 1


def test_white_reference_outlives_a_restart_and_stays_with_its_unit(firmware, bus, tmp_path, database_url):
    with serving(tmp_path, database_url) as api:
        firmware.optics.sample = grey(0.1)
        taken_at = api.http.post(f"{NANO}/reference").json()["reference_at"]
    firmware.optics.sample = grey(0.4)
    with serving(tmp_path, database_url) as api:
        spectrum = scanned(api.http)
        assert np.median(spectrum["y"]) == pytest.approx(0.3, abs=1e-3)
        assert spectrum["metadata"]["reference_age_seconds"] >= 0
        assert api.http.get(NANO).json()["reference_at"] == taken_at is not None

        firmware.optics.serial = "SIM0002"
        assert scanned(api.http)["metadata"]["reference"] == "factory"
        firmware.optics.serial = "SIM0001"
        assert scanned(api.http)["metadata"]["reference"] == "white"
        assert api.http.delete(f"{NANO}/reference").json()["reference_at"] is None
    with serving(tmp_path, database_url) as api:
        assert np.median(scanned(api.http)["y"]) == pytest.approx(0.4, abs=1e-3)


def test_concurrent_requests_take_turns_and_a_repeat_does_not_scan_again(firmware, bus, tmp_path):
    with serving(tmp_path) as api, ThreadPoolExecutor(8) as pool:
        keys = [{"Idempotency-Key": str(number // 2)} for number in range(12)]
        spectra = list(pool.map(lambda key: scanned(api.http, headers=key), keys))
        assert len(all_results(api.http)) == 6
    assert len({spectrum["metadata"]["scan_index"] for spectrum in spectra}) == 6
    assert firmware.received.count((0x02, 0x18)) == 6


def test_turns_are_fair_and_the_queue_is_bounded():
    turns, order = Turns(), []

    def take(number):
        with turns.take():
            order.append(number)

    threads = [threading.Thread(target=take, args=[number]) for number in range(MAX_WAITING)]
    with turns.take():
        for count, thread in enumerate(threads, start=1):
            thread.start()
            wait_for(lambda count=count: turns.waiting == count)
        with pytest.raises(UnavailableError):
            take("one too many")
    for thread in threads:
        thread.join()
    assert order == list(range(MAX_WAITING))


def test_state_is_busy_during_a_scan_and_names_a_failure(firmware, bus, tmp_path):
    exposing = threading.Event()
    with serving(tmp_path, timeout_seconds=60) as api, ThreadPoolExecutor(1) as pool:
        state_once(api.http, "connected")
        firmware.optics.sample = lambda nm: exposing.wait(60) and grey(0.2)(nm)
        scan = pool.submit(scanned, api.http)
        assert state_once(api.http, "busy")["message"] == "Scanning."
        exposing.set()
        scan.result()

        firmware.faults.inject(ScanFault.STALE)
        assert api.http.post(f"{NANO}/scans").status_code == 503
        assert "no new data" in state_once(api.http, "fault")["message"]
        assert len(all_results(api.http)) == 1
        scanned(api.http)
        assert api.http.get(NANO).json()["status"] == "connected"


def test_reconnects_after_an_unplug(firmware, bench, tmp_path):
    with serving(tmp_path, port=bench.port, points=400) as api:
        scanned(api.http)
        firmware.faults.inject(WireFault.UNPLUG, after=12)
        reply = api.http.post(f"{NANO}/scans")
        assert (reply.status_code, "Plug" in reply.json()["detail"]) == (503, True)
        assert "Plug" in state_once(api.http, "fault")["message"]
        bench.cable.plug_in()
        state_once(api.http, "connected")
        assert len(scanned(api.http)["x"]) == 400
        bench.cable.plug_in()
        assert len(scanned(api.http)["x"]) == 400
        assert len(all_results(api.http)) == 3


def test_scans_at_an_interval_until_told_to_stop(firmware, bus, tmp_path):
    firmware.faults.inject(ScanFault.FAILED, after=1)
    with serving(tmp_path, interval_seconds=0.1) as api:
        wait_for(lambda: len(all_results(api.http)) >= 3)
        state = api.http.put(f"{NANO}/interval", json={"seconds": None}).json()
        assert state["details"]["interval_seconds"] is None
        scanned(api.http)
        checks = firmware.received.count((0x03, 0x0A))
        wait_for(lambda: firmware.received.count((0x03, 0x0A)) > checks)
        count = len(all_results(api.http))
        assert count == firmware.received.count((0x02, 0x18)) - 1
        assert api.http.put(f"{NANO}/interval", json={"seconds": 0}).status_code == 422
        api.http.put(f"{NANO}/interval", json={"seconds": 3600})
        assert len(all_results(api.http)) == count
    assert not firmware.lamp_on
    assert bus.sockets[0].kernel_driver_attached


def test_interval_scan_waits_for_the_database(firmware, bus, tmp_path, monkeypatch):
    with serving(tmp_path) as api:
        with monkeypatch.context() as patch:

            def unavailable(_):
                raise UnavailableError("The database is away.")

            patch.setattr(api.service.ingest, "submit", unavailable)
            api.http.put(f"{NANO}/interval", json={"seconds": 3600})
            assert "database is away" in state_once(api.http, "fault")["message"]
        wait_for(lambda: all_results(api.http))
    assert firmware.received.count((0x02, 0x18)) == 1


def test_settings_that_do_not_suit_are_named(bus, tmp_path):
    with serving(tmp_path, configuration="Colunm 1") as api:
        assert "It has: Column 1" in state_once(api.http, "fault")["message"]
        assert api.http.post(f"{NANO}/scans").status_code == 503
    for table, message in [({"gain": 3}, "gain is one of"), ({"sections": [{"stop": 1}]}, "stop")]:
        with pytest.raises(ConfigError, match=message), serving(tmp_path, **table):
            pass


def test_gui_folder_yields_each_scan_once(tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    with serving(tmp_path, kind="nirscan-folder", folder=folder, settle_seconds=0.02) as api:
        assert api.http.put(f"{NANO}/interval", json={"seconds": 1}).status_code == 409
        endings = [(".dat", ".csv", "_a.csv", "_i.csv", "_r.csv"), (".csv", "_r.csv"), ("_a.csv",)]
        for number, wanted in enumerate(endings):
            stem = f"Column 1_00000{number}_20240101_12000{number}"
            for ending in wanted:
                (folder / f"{stem}{ending}").write_bytes(gui_files(stem, number)[stem + ending])
        wait_for(lambda: len(all_results(api.http)) >= 3)
        (folder / "last.csv").write_bytes(gui_files("last", 9)["last.csv"])
        wait_for(lambda: all_results(api.http)[-1]["sample"] == "last")
        assert len(all_results(api.http)) == 4
        assert api.http.get(NANO).json()["unreadable"] == []


def test_demo_bench_grades_tea_and_does_not_know_plastic(tmp_path, monkeypatch):
    monkeypatch.setattr("specsort.demo.nirscan._SPEED", 500)
    [bench] = BENCHES
    model = specsort.train(bench.training_set(tmp_path), recipe=bench.recipe)

    def prepare(service):
        service.models.add(bench.model, model.to_bytes(), "tests")
        service.instruments.add(bench.instrument(service.host, tmp_path))

    with running(tmp_path / "data", prepare) as api:
        for _ in range(2):
            for sample in ("special", "first", "second", "plastic"):
                [result] = api.http.post("/instruments/nirscan/scans", json={"simulate": sample}).json()[
                    "results"
                ]
                expected = ("unknown", None) if sample == "plastic" else ("classified", sample)
                assert (result["verdict"], result["label"], result["simulated"]) == (*expected, True)
            assert api.http.post("/instruments/nirscan/reference").json()["reference_at"]
