import numpy as np
import pytest

from specsort_drivers.nirscan.absorbance import absorbance
from specsort_drivers.nirscan.scan import Scan
from specsort_drivers.simulators.antaris import AntarisSimulator
from specsort_drivers.simulators.belt import Belt
from specsort_drivers.simulators.cary import CarySimulator
from specsort_drivers.simulators.nirscan import TeaSimulator
from specsort_drivers.simulators.nirscan.optics import FACTORY_CONFIGURATION
from specsort_drivers.simulators.unit import IDEAL, Unit
from specsort_models.errors import DataError


def test_a_band_is_moved_scaled_widened_and_lifted_as_the_formulas_say():
    x = np.linspace(900, 1100, 401)
    seen = Unit(shift=3, gain=1.1, baseline=0.02, blur=6).sees(lambda x: np.exp(-((x - 1000) ** 2) / 128), x)
    # Variances add, 64 + 36, and the area stays.
    band = 0.8 * np.exp(-((x - 1003) ** 2) / 200)
    assert seen == pytest.approx(1.1 * band + 0.02 * (1 + ((x - 1000) / 100) ** 2), abs=1e-6)


@pytest.mark.parametrize("wrong", [{"gain": 0}, {"blur": -1}, {"shift": np.nan}])
def test_an_impossible_unit_is_refused(wrong):
    with pytest.raises(DataError, match="A unit needs"):
        Unit(**wrong)


def tea(unit, seed=0, sample="a"):
    simulator, scans = TeaSimulator(seed, unit=unit), []
    optics = simulator.firmware.optics
    for label in ("first", "white"):
        simulator.present(label, sample)
        scans.append(Scan.decode(optics.blob(optics.expose(FACTORY_CONFIGURATION, 30, None))))
    return absorbance(*scans)


@pytest.mark.parametrize(
    "measure",
    [
        lambda unit: CarySimulator(".", unit=unit).training_set().y[0],
        lambda unit: AntarisSimulator(".", unit=unit).training_set().y[0],
        lambda unit: -np.log10(Belt(columns=8, unit=unit).row(0)[0].spectrum),
        tea,
    ],
)
def test_every_simulator_measures_the_same_sample_through_its_unit(measure):
    first, second = measure(IDEAL), measure(Unit(gain=1.2))
    assert np.polyfit(first, second, 1)[0] == pytest.approx(1.2, abs=0.01)
    assert np.corrcoef(first, second)[0, 1] > 0.999


def test_a_named_tea_is_the_same_under_any_seed():
    def shape(seed, sample):
        y = tea(IDEAL, seed, sample)[20:-20]
        y -= np.polyval(np.polyfit(np.arange(len(y)), y, 1), np.arange(len(y)))
        return y / y.std()

    same, other = (np.std(shape(1, "a") - shape(2, name)) for name in "ab")
    assert same < other / 2
