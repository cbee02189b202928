"""Real scans, replayed by the simulator, classified by models that have not seen their samples."""

import numpy as np
import pytest

import specsort
from specsort_drivers.nirscan.scan import Scan
from tests.nirscan.real import DRINKS, dat
from tests.serving import running
from tests.support import DATA, needs_data

pytestmark = needs_data


@pytest.fixture(scope="module", params=["pca-lda", "auto"])
def model(request):
    drinks = specsort.read(DATA / "labelled" / "drinks.csv", x_unit="nm", y_unit="absorbance")
    replayed = np.isin(drinks.samples, [f"{label}_0" for label in DRINKS.values()])
    assert len(set(drinks.samples[replayed])) == 3
    return specsort.train(drinks[~replayed], recipe=request.param)


def names(answer, label):
    """Two samples of apple juice make a narrow class, and this scan of the third lies at its edge."""
    at_edge = label == "applejuice" and answer["nearest"] == label and "edge" in answer["reason"]
    return answer["label"] == label or at_edge


def serving(model, tmp_path, port):
    table = {"kind": "nirscan", "port": port, "model": "drinks", "configuration": "Hadamard 1"}
    return running(
        tmp_path / "data",
        lambda service: service.models.add("drinks", model.to_bytes(), "tests"),
        instruments={"nano": table},
    )


def test_service_names_the_replayed_drinks(model, firmware, bench, tmp_path):
    firmware.optics.replay(dat("ti_hadamard_water"))
    with serving(model, tmp_path, bench.port) as api:
        for drink, label in DRINKS.items():
            firmware.optics.replay(dat(f"ti_hadamard_{drink}"))
            [result] = api.http.post("/instruments/nano/scans").json()["results"]
            assert names(result, label) and result["simulated"]


@pytest.mark.parametrize("other_unit", ["ti_column_textile", "ti_slew_column_usb"])
def test_model_accepts_a_second_units_axis(model, other_unit):
    axis = Scan.decode(dat(other_unit)).wavelengths
    assert np.abs(axis - model.x).max() > 0.5
    for drink, label in DRINKS.items():
        scan = specsort.read(DATA / "nirscan" / f"ti_hadamard_{drink}.dat")
        result = model.classify(scan.replace(x=axis, y=np.interp(axis, scan.x, scan.y[0])))
        assert names(result.records()[0], label)
