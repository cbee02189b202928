import numpy as np
import pytest

from specsort_drivers.specim.growing import GrowingCapture
from specsort_models.errors import ReadError
from tests.serving import wait_for
from tests.specim.cubes import counts, header_text, write_cube

FRAMES = counts(lines=9)
LINE = FRAMES[0].nbytes
FINAL = header_text(FRAMES.shape)


@pytest.mark.parametrize("meanwhile", [None, "", FINAL[:30], FINAL[:-20], header_text((1, 5, 7))])
def test_lines_come_as_they_are_written_whatever_the_header_says(tmp_path, meanwhile):
    write_cube(tmp_path / "DARKREF_a.raw", counts(lines=1).astype("<f4"))
    data, header = tmp_path / "a.raw", tmp_path / "a.hdr"
    data.write_bytes(FRAMES.tobytes()[: 3 * LINE + 11])
    if meanwhile is not None:
        header.write_text(meanwhile)
    capture = GrowingCapture(data, settle=0.01)
    wait_for(capture.ready)
    blocks = capture.blocks()
    assert np.array_equal(next(blocks).frames, FRAMES[:3])
    assert [len(next(blocks).frames) for _ in range(2)] == [0, 0]
    with data.open("ab") as file:
        file.write(FRAMES.tobytes()[3 * LINE + 11 :])
    header.write_text(FINAL)
    assert np.array_equal(np.concatenate([block.frames for block in blocks]), FRAMES[3:])


def test_a_needed_reference_is_awaited(tmp_path):
    capture = GrowingCapture(write_cube(tmp_path / "a.raw", FRAMES), settle=0)
    assert not capture.ready(frozenset({"white"}))
    write_cube(tmp_path / "WHITEREF_a.raw", FRAMES)
    assert capture.ready(frozenset({"white"}))


def test_a_copy_that_has_its_full_size_must_rest_first(tmp_path):
    assert not GrowingCapture(write_cube(tmp_path / "a.raw", FRAMES), settle=600).ready()


def test_an_abandoned_recording_gives_its_lines_and_then_the_cause(tmp_path):
    write_cube(tmp_path / "DARKREF.raw", FRAMES)
    (tmp_path / "a.raw").write_bytes(FRAMES.tobytes()[:-1])
    capture = GrowingCapture(tmp_path / "a.raw", settle=0, patience=0.1)
    assert capture.ready()
    blocks = capture.blocks()
    assert len(next(blocks).frames) == 8
    with pytest.raises(ReadError, match="has no header"):
        list(blocks)
