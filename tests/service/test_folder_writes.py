"""Files that are overwritten or written in pieces, and folders that are linked or unmounted."""

import shutil

import numpy as np
import pytest

from specsort.acquisition import bench, editions
from specsort.errors import UnavailableError
from specsort.lab.orders import NewSample
from specsort.store import samples
from tests.service.watched import WIDE, Watched, apple
from tests.serving import AXIS, two_columns
from tests.support import DATA, needs_data


@pytest.fixture
def watched(tmp_path, monkeypatch, fruit_model):
    return Watched(tmp_path, monkeypatch, fruit_model)


def cut(content, lines):
    return b"".join(content.splitlines(keepends=True)[:lines])


def open_sample(watched):
    """Returns a function that counts its replicates."""
    new = NewSample(sample="S-1", claimed="apple", instrument="b")
    opened = bench.open_sample(watched.service.instruments, new, "b", "ann", None)
    return lambda: len(samples.get(watched.service.database, opened.id).all("replicate"))


@pytest.mark.parametrize(
    ("model", "x", "ending"),
    [(None, AXIS, b"\r\n"), ("m", AXIS, b""), ("m", AXIS[:-1], b"\r\n"), ("m", WIDE, b"\r\n")],
)
def test_every_overwriting_is_kept(watched, model, x, ending):
    contents = [two_columns(x, apple(number, x) + 1e-7).rstrip() + ending for number in range(5)]
    with watched.running(model=model):
        for content in contents:
            watched.write("last.csv", content, then=4)
        watched.wait(12)
        assert [watched.original(result) for result in watched.results()] == contents


def test_a_narrower_export_is_kept_once_it_is_overwritten(watched):
    with watched.running():
        for number in range(3):
            watched.write("last.csv", two_columns(AXIS[:90], apple(number)[:90]), then=4)
        assert watched.values() == [apple(number)[:90].tolist() for number in range(2)]
        assert "cut off" in watched.listed()["last.csv"]
        (watched.folder / "last.csv").unlink()
        watched.wait(4)
        watched.write("last.csv", two_columns(AXIS, apple(3)), then=4)
        assert watched.values()[2:] == [apple(3).tolist()]


def test_a_file_that_is_moved_away_during_the_long_wait_is_kept(watched):
    with watched.running(model=None):
        watched.write("a.csv", two_columns(AXIS, apple(0)), then=2)
        (watched.folder / "a.csv").unlink()
        watched.wait(12)
        assert watched.samples() == ["a"]
        assert watched.instrument.state().status == "connected"


def test_overwritings_are_kept_while_the_database_is_away(watched, monkeypatch):
    def away():
        raise UnavailableError("The database is not available.")

    with watched.running():
        with monkeypatch.context() as patch:
            patch.setattr(watched.service.database, "read", away)
            for number in range(3):
                watched.write("last.csv", two_columns(AXIS, apple(number)), then=4)
            assert watched.instrument.state().status == "fault"
        watched.wait(12)
        assert watched.values() == [apple(number).tolist() for number in range(3)]


def test_files_that_do_not_fit_in_memory_wait_on_their_disk(watched, monkeypatch):
    monkeypatch.setattr(editions, "_MOST_BYTES", 8000)
    with watched.running(model=None):
        for number in range(6):
            watched.write(f"{number}.csv", two_columns(AXIS, apple(number)))
        watched.wait(16)
        assert sorted(watched.samples()) == list("012345")


@pytest.mark.parametrize("padded", [False, True])
def test_a_wide_file_in_pieces_is_one_replicate(watched, padded):
    content = two_columns(WIDE, apple(0, WIDE))
    with watched.running():
        replicates = open_sample(watched)
        for lines in (140, 280, 420):
            watched.write("S-1.csv", cut(content, lines).ljust(len(content) * padded, b"\0"), then=2.5)
        watched.wait(12)
        assert watched.values() == [apple(0, WIDE).tolist()]
        assert replicates() == 1


def test_once_its_range_is_known_a_file_is_taken_at_once_and_a_piece_waits_longer(watched):
    with watched.running():
        watched.write("a.csv", two_columns(WIDE, apple(0, WIDE)), then=12)
    with watched.running():
        watched.write("b.csv", two_columns(WIDE, apple(1, WIDE)), then=2)
        assert watched.samples() == ["a", "b"]
        content = two_columns(WIDE, apple(2, WIDE))
        watched.write("c.csv", cut(content, 200), then=50)
        watched.write("c.csv", content, then=2)
        assert watched.values()[2:] == [apple(2, WIDE).tolist()]


def test_a_file_that_goes_on_after_the_longest_wait_is_stored_whole_and_counts_once(watched):
    content = two_columns(WIDE, apple(0, WIDE))
    with watched.running():
        replicates = open_sample(watched)
        for lines in (140, 280, 420):
            watched.write("S-1.csv", cut(content, lines), then=100)
        first, second, whole = watched.results()
        assert (second["corrects"], whole["corrects"]) == (first["id"], second["id"])
        assert watched.original(whole) == content
        assert replicates() == 1


def test_a_file_that_is_renamed_between_pieces_or_begun_again_is_stored_once(watched):
    content = two_columns(WIDE, apple(0, WIDE))
    with watched.running():
        for lines in (200, 0, 150, 250):
            watched.write("draft.csv", cut(content, lines), then=3)
        (watched.folder / "draft.csv").unlink()
        watched.write("a.csv", content, then=30)
        assert watched.values() == [apple(0, WIDE).tolist()]


@needs_data
def test_a_binary_copy_that_has_its_full_size_from_the_start_is_stored_whole(watched):
    content = min(DATA.glob("ftir/spc/*.spc"), key=lambda file: abs(file.stat().st_size - 8000)).read_bytes()
    with watched.running(model=None):
        watched.write("a.spc", content[: len(content) // 2].ljust(len(content), b"\0"), then=3)
        watched.write("a.spc", content, then=12)
        assert {watched.original(result) for result in watched.results()} == {content}


def test_an_unmounted_share_is_a_fault_and_a_cleared_folder_is_not(watched, tmp_path):
    with watched.running():
        watched.write("a.csv", two_columns(AXIS, apple(0)), then=2)
        watched.folder.rename(tmp_path / "share")
        watched.folder.mkdir()
        watched.wait(2)
        assert "mounted" in watched.instrument.state().message
    watched.name = "renamed"
    with watched.running():
        assert watched.instrument.state().status == "fault"
        watched.folder.rmdir()
        (tmp_path / "share").rename(watched.folder)
        watched.wait(2)
        assert watched.instrument.state().status == "connected"
        (watched.folder / "a.csv").unlink()
        watched.wait(2)
        assert (watched.instrument.state().status, watched.samples()) == ("connected", ["a"])


def test_linked_folders_are_followed_but_not_in_circles(watched, tmp_path):
    (pc := tmp_path / "pc").mkdir()
    (pc / "a.csv").write_bytes(two_columns(AXIS, apple(0)))
    (tmp_path / "outside.csv").write_bytes(two_columns(AXIS, apple(1)))
    links = {"pc": pc, "pc/again": pc, "pc/back": watched.folder, "up": tmp_path, "off": tmp_path / "absent"}
    for name, target in links.items():
        (watched.folder / name).symlink_to(target)
    with watched.running():
        watched.wait(2)
        assert watched.samples() == ["a"]
        assert list(watched.listed()) == ["off"]
        watched.write("pc/b.csv", two_columns(AXIS, apple(2)), then=2)
        shutil.rmtree(pc)
        watched.wait(2)
        assert (watched.samples(), sorted(watched.listed())) == (["a", "b"], ["off", "pc"])


@pytest.mark.parametrize("kind", ["nirscan-folder", "folder"])
def test_innospectras_summaries_are_no_measurements(watched, kind):
    scans = ["tea_20240102_101112", "average_tea_20240102_101115", "tea_20240102_101118"]
    summaries = [
        name.format(word)
        for word in ("average", "combined")
        for name in (
            "tea_{}_20240102_101112",
            "tea_20240102_101112_{}",
            "tea_20240102_{}_101112_Error_Detected",
        )
    ]
    with watched.running(kind):
        for number, name in enumerate(scans + summaries):
            watched.write(f"{name}.csv", two_columns(AXIS, apple(number)))
        watched.wait(12)
        np.testing.assert_array_equal(watched.values(), [apple(number) for number in range(3)])
        assert watched.listed() == {}
