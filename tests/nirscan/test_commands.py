import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import specsort
from specsort.service import open_database
from specsort.settings import Settings
from specsort_drivers.simulators.nirscan import ScanFault, TeaSimulator
from tests.nirscan.exports import gui_files
from tests.support import run_cli


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, bus):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def printed(capsys):
    def run(*arguments, code=0):
        exit_code, output = run_cli(*arguments), capsys.readouterr()
        assert exit_code == code, output
        return output.out + output.err

    return run


def test_scan_saves_the_spectrum_and_every_raw_scan(firmware, bench, printed, tmp_path):
    firmware.optics.sample = lambda nm: nm / 4000
    arguments = ["scan", "--points", 400, "--scans", 3, "-o", "tea/a.csv", "--raw", "raw", "--json"]
    arguments += ["--port", bench.port] if bench.port else []
    shown = json.loads(printed(*arguments))
    saved = specsort.read("tea/a.csv")
    assert_array_equal([saved.x, saved.y[0]], [shown["x"], shown["y"]])
    assert_allclose(saved.y[0], saved.x / 4000, atol=0.02)
    assert saved.simulated and saved.metadata[0]["measured_at"] == shown["metadata"]["measured_at"]
    assert_allclose(specsort.read("raw").y.mean(axis=0), saved.y[0])
    assert len(set(specsort.read("raw").samples)) == 1, "the scans are replicates of one sample"
    assert "exists already" in printed(*arguments, code=1)
    assert firmware.received.count((0x02, 0x18)) == 3


def test_scan_against_a_saved_white_reference(firmware, printed):
    sections = ["--section", "end=1300, points=50", "--section", "Start=1310,width=8,points=40"]
    firmware.optics.sample = lambda nm: np.full_like(nm, 0.2)
    printed("scan", *sections, "--take-white", "white.json")
    assert "white, 0:0" in printed("scan", *sections, "--white", "white.json", "-o", "a.csv")
    assert_allclose(specsort.read("a.csv").y, np.zeros((1, 90)), atol=0.02)
    assert "is not a section" in printed("scan", "--section", "points=many", code=1)


def test_a_white_reference_replaces_only_another(printed):
    for _ in range(2):
        printed("scan", "--take-white", "references/white.json")
    printed("scan", "-o", "a.csv")
    assert "is no white reference" in printed("scan", "--take-white", "a.csv", code=1)
    assert len(specsort.read("a.csv").x) == 228


def test_scan_classifies_a_simulated_sample(printed):
    specsort.train(TeaSimulator().training_set()[::4], recipe="pca-lda").save("tea.specsort")
    shown = printed("scan", "--simulate", "plastic", "--points", 400, "--model", "tea.specsort")
    assert "unknown: " in shown and shown.count("(simulated)") == 2
    assert "it has: special" in printed("scan", "--simulate", "coffee", code=1)


def test_list_and_status_do_not_scan(firmware, printed):
    assert "NIRscan Nano SIM0001, firmware 2.1.0" in printed("scan", "--list")
    assert json.loads(printed("scan", "--list", "--json"))[0]["serial"] == "SIM0001"
    assert "Hadamard 1" in printed("scan", "--status", "--serial", "SIM0001")
    assert json.loads(printed("scan", "--status", "--json"))["battery_v"] == 3.95
    assert (0x02, 0x18) not in firmware.received


def test_failed_scan_saves_only_its_traffic(firmware, printed, tmp_path):
    firmware.faults.inject(ScanFault.FAILED)
    assert "too little light" in printed("scan", "-o", "a.csv", "--traffic", "log.txt", code=1)
    assert [path.name for path in tmp_path.iterdir()] == ["log.txt"]


def test_doctor_passes_a_sound_installation_and_changes_nothing(firmware, printed, tmp_path, fruit_model):
    fruit_model.save("fruit.specsort")
    (tmp_path / "gui").mkdir()
    (tmp_path / "gui" / "a.dat").write_bytes(gui_files("a")["a.dat"])
    (tmp_path / "specsort.toml").write_text("""
        models.fruit = "fruit.specsort"
        instruments.nano = {kind = "nirscan", model = "fruit", points = 400}
        instruments.gui = {kind = "nirscan-folder", model = "fruit", folder = "gui"}
    """)
    lines = printed("doctor").splitlines()
    assert {line.split()[0] for line in lines} == {"ok"}
    assert any("SIM0001" in line for line in lines) and any("a.dat, can be read" in line for line in lines)
    assert not (tmp_path / "specsort-data").exists()
    assert firmware.eeprom_writes == 0


def test_doctor_names_every_fault_with_its_cure(bus, printed, tmp_path):
    bus.sockets[0].permitted = False
    (tmp_path / "specsort-data").mkdir()
    (tmp_path / "specsort-data" / "specsort.db").write_text("not a database, " * 100)
    (tmp_path / "specsort.toml").write_text("""
        models.fruit = "gone.specsort"
        instruments.typo = {kind = "nirskan"}
        instruments.nano = {kind = "nirscan", model = "tea"}
        instruments.uart = {kind = "nirscan", port = "no-such-port"}
        instruments.cary = {kind = "cary630", folder = "no-such-folder"}
    """)
    lines = printed("doctor", code=1).splitlines()
    problems = dict(line[8:].split(": ", 1) for line in lines if line.startswith("problem"))
    cures = {
        "database": "not a database",
        "model fruit": "No such file",
        "instrument typo": "kind must be one of",
        "instrument nano": "specsort doctor --udev-rule",
        "instrument uart": "port's name",
        "instrument cary": "share is connected",
    }
    assert problems.keys() == cures.keys()
    assert all(cure in problems[subject] for subject, cure in cures.items())
    assert any("tea, was not found" in line for line in lines)
    assert 'ATTRS{idProduct}=="4200"' in printed("doctor", "--udev-rule")


def test_doctor_checks_each_database(printed, tmp_path, database_url, monkeypatch):
    if database_url:
        monkeypatch.setenv("SPECSORT_DATABASE_URL", database_url)
    assert "up to date" not in printed("doctor")
    open_database(Settings()).close()
    assert "up to date" in printed("doctor")
    if not database_url:
        with closing(sqlite3.connect("specsort-data/specsort.db")) as database, database:
            database.execute("UPDATE alembic_version SET version_num = 'future'")
        assert "newer specsort" in printed("doctor", code=1)


def test_doctor_saves_a_trial_scans_traffic_without_any_settings(printed, tmp_path):
    assert "trial scan worked" in printed("doctor", "--traffic", "traffic.txt")
    assert "0300180200" in (tmp_path / "traffic.txt").read_text()
