"""A service that holds one of everything, so that requests get past "not found"."""

from contextlib import contextmanager

from specsort.acquisition.cameras.gige import FxOptions
from specsort.acquisition.instrument import InstrumentSettings
from specsort.demo.belt import BeltCamera
from specsort_drivers.simulators.fx import SimulatedFx
from tests.edge.pair import BOX_KEY
from tests.lab.bench import Probe
from tests.serving import fruit, running, wait_for
from tests.specim.cubes import belt_model, small_belt


@contextmanager
def furnished(folder, database_url, model):
    """The service, and a usable value for each name of a parameter or field."""

    def prepare(service):
        service.jobs._run = lambda *_: None  # each would start a process
        service.models.install("fruit", model.to_bytes(), "tests")
        service.models.install("belt", belt_model().to_bytes(), "tests")
        service.instruments.add(Probe("probe", InstrumentSettings(kind="probe", model="fruit"), service.host))
        options = FxOptions(kind="specim-gige", model="belt", rate=2, shutter_seconds=0, reference_lines=2)
        service.instruments.add(BeltCamera("fx", options, service.host, SimulatedFx(small_belt())))

    small_belt().record(folder / "captures" / "tray", 24)
    rig = {"kind": "specim-folder", "folder": folder / "captures", "model": "belt", "settle_seconds": 0.05}
    with running(
        folder / "data",
        prepare,
        database_url=database_url,
        box_keys={"bench": BOX_KEY},
        instruments={"rig": rig},
    ) as served:
        http, y = served.http, fruit(per_class=3).y.tolist()
        result = http.post("/models/fruit/classify", json={"y": y}).json()["results"][0]
        capture = wait_for(
            lambda: [c for c in http.get("/captures").json()["captures"] if c["state"] == "complete"]
        )[0]
        yield (
            served,
            {
                **dict.fromkeys(["name", "model"], "fruit"),
                **dict.fromkeys(["instrument", "instrument_id"], "probe"),
                **dict.fromkeys(["claimed", "label", "simulate", "class"], "apple"),
                **dict.fromkeys(["since", "until"], "2026-01-31"),
                "box": "bench",
                "camera_id": "fx",
                "capture_id": capture["id"],
                "result_id": result["id"],
                "spectrum_id": result["spectrum_id"],
                "spectrum_ids": [result["spectrum_id"]],
                "points": [[0, 0], [40, 0], [40, 20]],
                "ids": {"results": result["id"]},
                "y": y,
                "method": "FCM",
                "m": 2,
            },
        )
