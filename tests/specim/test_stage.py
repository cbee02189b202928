from contextlib import closing

import pytest

from specsort_drivers.simulators.fx import SimulatedFx
from specsort_drivers.specim import stage as driver
from specsort_drivers.specim.fx import FxCamera, FxSettings
from specsort_drivers.specim.stage import Stage, StageSettings
from specsort_models.errors import InstrumentError
from tests.serving import wait_for
from tests.specim.cubes import small_belt
from tests.specim.mdrive import stage_port


@pytest.fixture
def rig():
    camera = FxCamera(SimulatedFx(small_belt()), FxSettings(rate=200, shutter_seconds=0))
    with stage_port() as (controller, port):
        settings = StageSettings(port, 100, field_width_mm=48, start_mm=5, end_mm=35, travel_mm_per_s=50)
        with closing(Stage(settings)) as stage:
            yield controller, stage, camera


def test_a_scan_moves_at_the_speed_that_makes_pixels_square(rig):
    controller, stage, camera = rig
    lines = sum(len(block.frames) for block in stage.scan(camera))
    moves = [command for command in controller.commands if not command.startswith("PR")]
    # Half a millimetre a line, at 200 lines a second.
    assert moves == ["EM=2", "VM 5000", "MA 500", "VM 10000", "MA 3500"]
    assert lines > 11
    assert stage.position_mm == 35


def test_the_stage_stops_when_the_reader_does(rig):
    controller, stage, camera = rig
    with closing(stage.scan(camera)) as blocks:
        next(blocks)
    wait_for(lambda: controller.commands[-2:] == ["\x1b", "E"])
    assert not stage.moving


def test_a_stage_that_stalls_fails_the_scan(rig):
    controller, stage, camera = rig
    controller.blocked_at = 1000
    with pytest.raises(InstrumentError, match="stopped at 10 mm on its way to 35 mm"):
        list(stage.scan(camera))


def test_a_silent_or_absent_stage(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "_REPLY_SECONDS", 0.05)
    with stage_port() as (controller, port):
        controller.mute = True
        with (
            closing(Stage(StageSettings(port, 1, 1, 1))) as stage,
            pytest.raises(InstrumentError, match="not answer"),
        ):
            stage.position_mm  # noqa: B018
    with pytest.raises(InstrumentError, match="cannot be opened"):
        Stage(StageSettings(str(tmp_path / "none"), 1, 1, 1))
