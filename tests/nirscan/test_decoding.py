from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.absorbance import WidthTable, absorbance, reference_counts
from specsort_drivers.nirscan.configuration import EXPOSURES_MS, Configuration, Section
from specsort_drivers.nirscan.measurement import find_outlier
from specsort_drivers.nirscan.patterns import Calibration, UnknownHadamardError, lay_out
from specsort_drivers.nirscan.scan import BLOB_SIZE, Scan
from specsort_drivers.simulators.nirscan.optics import CALIBRATION, Optics, encode, reference_matrix
from specsort_models.errors import DataError
from tests.nirscan.real import FOLDER, PAIRS, dat, vendor_columns
from tests.support import needs_data

sections = st.builds(
    Section,
    start=st.integers(900, 1250),
    end=st.integers(1300, 1700),
    width=st.integers(2, 20),
    points=st.integers(24, 120),
    exposure_ms=st.sampled_from(EXPOSURES_MS),
)


def simulated(optics, *sections, gain=None):
    return Scan.decode(optics.blob(optics.expose(Configuration("test", sections), 10_000, gain)))


@needs_data
@pytest.mark.parametrize("name", PAIRS)
def test_real_dat_matches_the_vendor_csv(name):
    wavelengths, expected, white, counts = vendor_columns(name)
    sample, reference = Scan.decode(dat(name)), Scan.decode(dat(name)[BLOB_SIZE:])
    is_column = "column" in name
    assert_allclose(sample.wavelengths, wavelengths, rtol=0, atol=1e-6)
    assert_allclose(sample.counts, counts, rtol=0, atol=0 if is_column else 1)
    assert_array_equal(reference_counts(sample, reference), white)
    assert_allclose(absorbance(sample, reference), expected, rtol=0, atol=1e-6 if is_column else 2e-4)


@needs_data
def test_real_slew_scan_matches_its_owners_wavelengths():
    scan = Scan.decode(dat("ti_slew_column_usb"))
    expected = np.loadtxt(FOLDER / "ti_slew_column_usb_wavelengths.csv", delimiter=",")
    assert_allclose(scan.wavelengths, expected, rtol=0, atol=1e-6)
    assert scan.counts[[0, 1, 113, 227]].tolist() == [18693, 20787, 125736, 3220]
    assert scan.raw.configuration.sections == (Section(exposure_ms=1.27),)
    assert (scan.serial, scan.simulated) == ("6100039", False)


@needs_data
def test_innospectra_calibration_gives_its_exported_axis():
    layout = lay_out(Section(), Calibration(1773.06832862561, -0.918144602406657, -0.000240533803363975))
    assert_allclose(layout.wavelengths, vendor_columns("innospectra_nir_s_g1_leaf")[0], rtol=0, atol=1e-9)


@needs_data
def test_simulator_encodes_hadamard_patterns_as_a_real_unit_does():
    raw = Scan.decode(dat("ti_hadamard_milk")).raw
    encoded = encode(raw.layouts()[0], vendor_columns("ti_hadamard_milk")[3])
    # 79 readings hold 76 points, so what falls in the other three columns is lost.
    assert_allclose(encoded, raw.readings(), rtol=2e-3)


@needs_data
@pytest.mark.parametrize(("name", "head_end"), [("ti_column_textile", 185), ("ti_slew_column_usb", 160)])
def test_simulator_lays_out_a_blob_as_a_real_unit_does(name, head_end):
    real = dat(name)
    raw = Scan.decode(real).raw
    ours = Optics("SIM0001", 0).blob(raw)
    readings = raw.adc.astype("<i4").tobytes()
    assert ours[:head_end] == real[:head_end]
    assert ours.index(readings) == real.index(readings)


def test_images_have_their_documented_sizes():
    images = [value for value in vars(tpl).values() if isinstance(value, tpl.Image)]
    assert {image.size: len(image.header) for image in images} == {
        3701: 81,
        160: 56,
        82: 28,
        73: 23,
        3471: 15,
        91: 31,
        72: 24,
        2354: 35,
    }


@given(st.lists(sections, min_size=1, max_size=5), st.sampled_from([None, 8, 32]))
def test_any_slew_gives_the_samples_absorbance_against_the_factory_reference(sections, gain):
    optics = Optics("SIM0001", 0)
    optics.sample = lambda nm: 0.3 + 0.2 * np.sin(nm / 70)
    scan = simulated(optics, *sections, gain=gain)
    assert scan.raw.configuration.sections == tuple(sections)
    values = absorbance(scan, Scan.decode(optics.factory_reference), WidthTable.parse(reference_matrix()))
    assert_allclose(values, optics.sample(scan.wavelengths), atol=0.02)


@given(sections, st.integers(1, 1000))
def test_configuration_survives_its_blob(section, repeats):
    configuration = Configuration("a name", (section,), repeats)
    assert Configuration.parse(configuration.blob()) == configuration


@given(sections)
def test_hadamard_sets_follow_the_rule_taken_literally(section):
    first, last = CALIBRATION.column(section.start), CALIBRATION.column(section.end)
    n, columns, position = section.points, [], first
    for _ in range(n):
        columns.append(int(position))
        position += (last - first) / (n - 1)
    fitting = [
        k
        for k in range(1, min(16, n - 1))
        if all(abs(columns[j] - columns[j + k]) - section.width >= 2 for j in range(n - k - 1))
    ]
    assume(fitting)
    primes = [3, 7, 11, 19, 23, 31, 43, 47, 59, 67, 71, 79, 83, 103, 107, 127]
    orders = [next(p for p in primes if p >= len(range(s, n, fitting[0]))) for s in range(fitting[0])]
    assert [s.order for s in lay_out(replace(section, method="hadamard"), CALIBRATION).sets] == orders


def test_factory_hadamard_decodes_and_other_orders_name_what_works():
    optics = Optics("SIM0001", 0)
    column, hadamard = (simulated(optics, Section(method), gain=4) for method in ("column", "hadamard"))
    assert_allclose(hadamard.counts, column.counts, atol=2)
    with pytest.raises(UnknownHadamardError, match="any Column configuration"):
        simulated(optics, Section("hadamard", points=100))


def test_width_factor_extends_the_line_through_rows_five_and_six():
    light = np.array([[10, 10], [50, 40], [62, 50], [999, 999]], dtype=float)
    table = WidthTable(np.array([1.0, 5, 6, 10]), np.array([900.0, 1700]), light)
    assert_allclose(table.factor(10, 6, np.array([900.0, 1300, 1700])), [110 / 62, 55 / 62 + 0.9, 1.8])


def test_reference_that_cannot_serve_is_refused():
    optics = Optics("SIM0001", 0)
    with pytest.raises(DataError, match="Take a white reference"):
        absorbance(simulated(optics, Section()), simulated(optics, Section(end=1500)))
    with pytest.raises(DataError, match="10 pixels wide and the reference's 6"):
        absorbance(simulated(optics, Section(width=10)), simulated(optics, Section()))


def test_points_without_light_have_no_absorbance():
    scan = simulated(Optics("SIM0001", 0), Section(points=4))
    values = absorbance(replace(scan, counts=scan.counts * [1, 0, -1, 1]), scan)
    assert_array_equal(values, [0, np.nan, np.nan, 0])


@given(st.integers(0, 1000), st.integers(3, 8), st.data())
def test_only_an_outlying_scan_is_dropped(seed, count, data):
    values = np.random.default_rng(seed).normal(0.5, 1e-3, (count, 400))
    assert find_outlier(values) is None
    odd = data.draw(st.integers(0, count - 1))
    values[odd, 100:200] += data.draw(st.sampled_from([0.02, np.nan]))
    assert find_outlier(values) == odd
    assert find_outlier(values[:2]) is None
