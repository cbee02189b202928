"""Captures that pause, and camera folders that are renamed, linked or unmounted."""

import time

from tests.serving import all_results, running, wait_for
from tests.specim.cubes import belt_model
from tests.specim.test_capture_folder import BELT, arrive, completed, watching

# Through the middle of the second row of fruit.
PAUSE = round(BELT.row(1)[0].line)


def record(tmp_path, lines):
    """The start of one and the same capture, with a header that fits it."""
    data = tmp_path / "in/tray/capture/tray.raw"
    if not (whole := tmp_path / "tray/capture/tray.raw").exists():
        BELT.record(tmp_path / "tray", 72)
        data.parent.mkdir(parents=True)
        for file in whole.parent.glob("*REF_*"):
            (data.parent / file.name).write_bytes(file.read_bytes())
    with data.open("ab") as file:
        file.write(whole.read_bytes()[file.tell() : whole.stat().st_size // 72 * lines])
    header = whole.with_suffix(".hdr").read_text().replace("lines = 72", f"lines = {lines}")
    (tmp_path / "header").write_text(header)
    (tmp_path / "header").replace(data.with_suffix(".hdr"))


def test_a_pause_inside_objects_does_not_cut_them(tmp_path):
    record(tmp_path, PAUSE)
    with watching(tmp_path, settle_seconds=1) as http:
        wait_for(lambda: len(all_results(http)) == 4)
        time.sleep(1.5)
        record(tmp_path, 72)
        wait_for(lambda: completed(http, 1)[0]["lines"] == 72)
        objects = [result["object"] for result in all_results(http)]
    assert len(objects) == 12
    assert sum(each["first_line"] < PAUSE <= each["last_line"] for each in objects) == 4


def test_objects_that_a_long_pause_has_cut_count_once_even_under_a_new_name(tmp_path, database_url):
    record(tmp_path, PAUSE)
    with watching(tmp_path, database_url) as http:
        assert completed(http, 1)[0]["objects"] == 8
    record(tmp_path, 72)
    table = {"kind": "specim-folder", "folder": tmp_path / "in", "model": "m", "settle_seconds": 0.1}
    with running(tmp_path / "data", database_url=database_url, instruments={"belt": table}) as api:
        wait_for(lambda: completed(api.http, 1)[0]["lines"] == 72)
        [capture] = completed(api.http, 1)
        assert (capture["instrument"], capture["objects"], len(all_results(api.http))) == ("belt", 12, 12)


def test_a_copy_that_has_its_full_size_from_the_start_is_taken_once(tmp_path):
    belt_model()
    whole = (data := BELT.record(tmp_path / "in/tray", 72)).read_bytes()
    data.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with watching(tmp_path, settle_seconds=1) as http:
        time.sleep(2)
        with data.open("r+b") as file:
            file.write(whole)
        wait_for(lambda: completed(http, 1)[0]["objects"] == 12)
        assert len(all_results(http)) == 12


def test_linked_folders_are_followed_and_an_unmounted_share_is_a_fault(tmp_path):
    with watching(tmp_path) as http:
        arrive(tmp_path, "a", 24)
        BELT.record(tmp_path / "pc/b", 24, 24)
        (tmp_path / "pc/again").symlink_to(tmp_path / "pc")
        (tmp_path / "in/pc").symlink_to(tmp_path / "pc")
        completed(http, 2)
    (tmp_path / "in").rename(tmp_path / "share")
    with watching(tmp_path) as http:
        assert "mounted" in wait_for(lambda: http.get("/instruments/rig").json()["message"])
