import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from specsort_drivers.exports import scanner
from specsort_drivers.simulators.antaris import AntarisSimulator
from specsort_drivers.simulators.cary import CarySimulator
from tests.serving import AXIS, all_results, fruit, running, two_columns, wait_for
from tests.support import DATA, needs_data

NEW = fruit(per_class=20, seed=1)


class Lab:
    def __init__(self, tmp_path, database_url, model):
        self.folder, self._data = tmp_path / "exports [1]", tmp_path / "data"
        self._database_url, self._markers = database_url, iter(range(59, 10, -1))
        self.folder.mkdir()
        model.save(file := tmp_path / "fruit.specsort")
        self._models = {"fruit": file}

    def open(self, kind="cary630"):
        bench = {"kind": kind, "folder": self.folder, "model": "fruit", "settle_seconds": 0.05}
        return running(
            self._data, database_url=self._database_url, models=self._models, instruments={"b": bench}
        )

    def export(self, name, row):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(two_columns(AXIS, NEW.y[row]))
        return file

    def settled(self, api):
        """The results, once a file that is newer than all others has come through."""
        sample = self.export(f"marker {(row := next(self._markers))}.csv", row).stem
        wait_for(lambda: any(result["sample"] == sample for result in all_results(api.http)))
        return [result for result in all_results(api.http) if not result["sample"].startswith("marker")]


@pytest.fixture
def lab(tmp_path, database_url, fruit_model):
    return Lab(tmp_path, database_url, fruit_model)


def state(api):
    return api.http.get("/instruments/b").json()


def wait_for_count(api, count):
    wait_for(lambda: len(all_results(api.http)) >= count)


def contents(folder):
    return {
        file: (file.stat().st_mtime_ns, file.is_file() and file.read_bytes()) for file in folder.rglob("*")
    }


def test_each_file_is_taken_once_across_restarts_copies_and_a_share_that_vanishes(lab, tmp_path):
    first = lab.export("2027/01/a.csv", 0)
    with lab.open() as api:
        [result] = lab.settled(api)
        assert (result["sample"], result["nearest"], result["instrument"]) == ("a", "apple", "b")
        assert api.http.get(f"/spectra/{result['spectrum_id']}/original").content == first.read_bytes()
    lab.export("while stopped.csv", 1)
    shutil.copy(first, lab.folder / "a - Copy.csv")
    with lab.open() as api:
        assert [result["sample"] for result in lab.settled(api)] == ["a", "while stopped"]
        lab.folder.rename(tmp_path / "away")
        wait_for(lambda: state(api)["status"] == "fault")
        assert "share" in state(api)["message"]
        shutil.copytree(tmp_path / "away", lab.folder, copy_function=shutil.copy)  # with new times
        assert len(lab.settled(api)) == 2
        wait_for(lambda: state(api)["status"] == "connected")


def test_a_name_used_again_is_a_new_measurement_however_alike(lab):
    file = lab.export("a.csv", 0)
    with lab.open() as api:
        wait_for_count(api, 1)
        file.write_bytes(two_columns(AXIS, NEW.y[0] + 1e-7))
        wait_for_count(api, 2)
        lab.export("a.csv", 25)
        wait_for_count(api, 3)
        assert [result["nearest"] for result in lab.settled(api)] == ["apple", "apple", "pear"]


def test_a_table_that_grows_gives_each_row_once(lab):
    lines = [",".join(["sample", *map(str, AXIS)])]
    with lab.open() as api:
        for row in range(3):
            lines.append(",".join([f"s{row}", *map(str, NEW.y[row])]))
            (lab.folder / "day.csv").write_text("\n".join(lines) + "\n")
            wait_for_count(api, row + 1)
        assert [result["sample"] for result in lab.settled(api)] == ["s0", "s1", "s2"]


def test_a_file_that_stalls_at_a_line_end_waits_and_blocks_nothing(lab):
    whole = two_columns(AXIS, NEW.y[0])
    (lab.folder / "slow.csv").write_bytes(b"".join(whole.splitlines(keepends=True)[:80]))
    (lab.folder / "junk.spc").write_bytes(b"\x01\x02\x03" * 400)
    (lab.folder / "Results.htm").write_text("a report")
    with lab.open() as api:
        wait_for(lambda: len(state(api)["unreadable"]) == 2)
        reasons = {file["path"]: file["reason"] for file in state(api)["unreadable"]}
        assert set(reasons) == {"slow.csv", "junk.spc"} and "cut off" in reasons["slow.csv"]
        assert lab.settled(api) == []
        (lab.folder / "slow.csv").write_bytes(whole)
        (lab.folder / "junk.spc").unlink()
        wait_for(lambda: state(api)["unreadable"] == [])
        assert [result["nearest"] for result in lab.settled(api)] == ["apple"]


@pytest.mark.parametrize(("kind", "simulator"), [("cary630", CarySimulator), ("antaris2", AntarisSimulator)])
def test_a_simulators_twins_and_reports_make_one_measurement_each(lab, kind, simulator):
    instrument = simulator(lab.folder, seed=1)
    with lab.open(kind) as api:
        for label in instrument.classes:
            instrument.measure(label, "lot 5")
        wait_for_count(api, len(instrument.classes))
        written = contents(lab.folder)
        assert len(lab.settled(api)) == len(instrument.classes)
        wait_for(lambda: state(api)["unreadable"] == [])
    assert written.items() <= contents(lab.folder).items()


@needs_data
def test_real_twins_count_once_even_when_one_comes_after_a_restart(lab):
    stems = {file.stem for file in DATA.glob("ftir/a2r/*")} & {file.stem for file in DATA.glob("ftir/asp/*")}
    twins = [file for file in DATA.glob("ftir/*/*") if file.stem in stems]
    assert len(twins) > 2 * len(stems) > 4
    for file in twins:
        shutil.copy(file, lab.folder if file.suffix == ".asp" else lab.folder / f"{file.name}.part")
    with lab.open() as api:
        before = lab.settled(api)
    for file in lab.folder.glob("*.part"):
        file.touch()
        file.rename(file.with_suffix(""))
    with lab.open() as api:
        assert lab.settled(api) == before
    assert len(before) == len(stems)


def test_without_its_model_an_instrument_still_stores(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / os.fsdecode(b"caf\xe9.csv")).write_bytes(two_columns(AXIS, NEW.y[0]))
    bench = {"kind": "antaris2", "folder": tmp_path / "in", "model": "later", "settle_seconds": 0.02}
    with running(tmp_path / "data", instruments={"b": bench}) as api:
        [result] = wait_for(lambda: all_results(api.http))
        assert (result["verdict"], result["error"]) == ("unknown", "no_model")
        assert "no model named 'later'" in state(api)["message"]
        np.testing.assert_array_equal(api.http.get(f"/spectra/{result['spectrum_id']}").json()["y"], NEW.y[0])
        assert api.http.post("/instruments/b/scans").status_code == 409


def test_between_sweeps_the_scanner_finds_new_files_without_looking_at_old_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "_REST_AFTER_SWEEP", 1e9)
    monkeypatch.setattr(scanner, "_REST_AFTER_GLANCE", 0)
    for number in range(500):
        (tmp_path / f"{number}.csv").touch()
    os.utime(tmp_path, (0, 0))
    folder = scanner.FolderScanner(tmp_path, lambda name: False, {})
    for export in folder.poll():
        folder.mark_handled(export)
    assert folder.poll() == []
    looked_at, signature_of = [], scanner.signature_of
    monkeypatch.setattr(scanner, "signature_of", lambda file: looked_at.append(file) or signature_of(file))
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "new.csv").touch()
    assert [export.path for export in folder.poll()] == ["sub/new.csv"]
    assert len(looked_at) < 60


def test_one_stall_of_the_share_does_not_put_off_the_next_search(tmp_path, monkeypatch):
    clock, scandir = [0.0], os.scandir
    monkeypatch.setattr(scanner, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    folder = scanner.FolderScanner(tmp_path, lambda name: False, {})
    folder.poll()

    def stalling(path):
        clock[0] += 20
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", stalling)
        folder.poll()
    (tmp_path / "new.csv").touch()
    os.utime(tmp_path, ns=(0, folder._folder_times[""]))  # so that only a sweep can find it
    assert [export.path for export in folder.poll()] == ["new.csv"]


def test_a_file_made_in_the_same_tick_as_a_listing_does_not_wait_for_a_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "_REST_AFTER_SWEEP", 1e9)
    monkeypatch.setattr(scanner, "_REST_AFTER_GLANCE", 0)
    monkeypatch.setattr(scanner, "_CLOCK_TICK_SECONDS", 0)
    folder = scanner.FolderScanner(tmp_path, lambda name: False, {})
    assert folder.poll() == folder.poll() == []
    for count, name in enumerate(["a.csv", "b.csv"], 1):
        (tmp_path / name).touch()
        os.utime(tmp_path, (5, 5))
        assert len(folder.poll()) == count
