"""Real exports against the values that other programs read from them."""

import json

import numpy as np
import pandas as pd
import pytest

from specsort_drivers.formats import read, read_all, read_bytes, read_labelled
from specsort_models.errors import IncompleteFileError, ReadError
from tests.support import DATA, needs_data

pytestmark = needs_data

FTIR = DATA / "ftir"
EXPECTED = {e["file"]: e for e in json.loads((FTIR / "expected.json").read_text())} if FTIR.is_dir() else {}
NOT_OPTICAL = {"spa/interfero.SPA": "interferogram", "spc/m_xyxy.spc": "m/z", "spc/s_xy.spc": "minutes"}
OPTICAL = [name for name in EXPECTED if name not in NOT_OPTICAL]
TABLES = [
    "coffee",
    "coffee_grade",
    "drinks",
    "mango",
    "meat",
    "milk_powder",
    "olive_oil",
    "sorghum",
    "strawberry",
    "wine",
]


def expected_y_unit(entry):
    stated = entry["y_unit"].split(" (")[0].lower()
    if stated in ("transmission", "transmittance"):
        return "percent transmittance" if entry["y_sum"] / entry["n_points"] > 10 else "transmittance"
    return {"not stated in file": None, "raman intensity": "intensity"}.get(stated, stated)


@pytest.mark.parametrize("name", OPTICAL)
def test_a_file_gives_its_expected_values_whatever_it_is_called(name):
    entry = EXPECTED[name]
    spectra = read_bytes((FTIR / name).read_bytes(), "upload.bin")[0]
    assert spectra.y.shape == (entry["n_spectra"], entry["n_points"])
    assert spectra.x[[0, -1]] == pytest.approx([entry["x_min"], entry["x_max"]], abs=1e-3)
    y = spectra.y[0]
    assert [y[0], y[-1], y.sum()] == pytest.approx([entry[k] for k in ("y_at_x_min", "y_at_x_max", "y_sum")])
    assert spectra.y_unit == expected_y_unit(entry)
    assert spectra.x_unit in (None, entry["x_unit"].replace("Raman shift cm-1", "raman shift"))
    assert spectra.x_unit or name.startswith(("csv-antaris", "csv-omnic", "mat"))
    assert not spectra.simulated


@pytest.mark.parametrize(("name", "cause"), NOT_OPTICAL.items())
def test_other_measurements_are_named_for_what_they_are(name, cause):
    with pytest.raises(ReadError, match=cause):
        read(FTIR / name)


@pytest.mark.parametrize(
    "name",
    [n for n in OPTICAL if not n.startswith(("csv-omnic/ftir", "csv-omnic/IR")) and "resaved" not in n],
)
def test_a_cut_off_file_is_never_a_shorter_spectrum(name):
    data = (FTIR / name).read_bytes()
    cuts = np.random.default_rng(0).integers(100, len(data) - 12, 12).tolist()
    if name.startswith("csv"):
        cuts += [data.index(b"\n", cut) + 1 for cut in cuts]
    for cut in cuts:
        with pytest.raises(IncompleteFileError):
            read_bytes(data[:cut], name)


def test_a_microlab_file_names_its_sample_instrument_and_time():
    spectra = read_bytes((FTIR / "a2r/mof230_2021-04-28T16-39-43.a2r").read_bytes(), "upload")[0]
    assert list(spectra.samples) == ["mof230"]
    assert spectra.metadata[0]["measured_at"] == "2021-04-28T16:39:43"
    assert spectra.metadata[0]["serial_number"] == "MY15422016"


def test_twins_in_a_folder_count_once(tmp_path):
    for name in OPTICAL:
        if "MOF1_0000" in name or "Celulosa" in name:
            (tmp_path / name.split("/")[1]).write_bytes((FTIR / name).read_bytes())
    spectra = read(tmp_path)
    assert sorted(s.removesuffix("_0000") for s in spectra.samples) == [
        "Blanco Celulosa",
        "Celulosa 2",
        "MOF1",
    ]
    assert spectra.y_unit == "percent transmittance"


def test_a_matlab_file_with_several_sets_asks_which():
    path = FTIR / "mat/eigenvector_corn.mat"
    assert [len(part) for part in read_all(path)] == [80, 80, 80, 3, 4, 4]
    with pytest.raises(ReadError, match=r"'m5spec', 'mp5spec'.*“variable"):
        read(path)
    assert read(path, variable="mp6nbs").y.shape == (4, 700)


@pytest.mark.parametrize("name", TABLES)
def test_a_clean_table_reads_as_in_pandas(name):
    path = DATA / "labelled" / f"{name}.csv"
    frame = pd.read_csv(path)
    values = frame.iloc[:, 2:].rename(columns=float).sort_index(axis=1)
    spectra = read_labelled(path)
    assert np.array_equal(spectra.x, values.columns)
    assert np.array_equal(spectra.y, values)
    assert list(spectra.labels) == list(frame["label"])
    assert list(spectra.samples) == list(frame["sample"])


@pytest.mark.parametrize(
    ("published", "clean", "classes"),
    [
        ("FTIR_Spectra_olive_oils", "olive_oil", {"Greece", "Italy", "Portugal", "Spain"}),
        ("MIRFreshMeats", "meat", {"FreshChicken", "FreshPork", "FreshTurkey"}),
        ("Wine_FTIR_Triplicate_Spectra", "wine", {"Cab", "Syr"}),
    ],
)
def test_a_published_table_needs_no_options_to_match_its_clean_twin(published, clean, classes):
    ours = read_labelled(DATA / "labelled" / "as-published" / f"{published}.csv")
    twin = read(DATA / "labelled" / f"{clean}.csv")
    np.testing.assert_allclose(ours.x, twin.x, rtol=1e-5)
    np.testing.assert_allclose(ours.y, twin.y, rtol=1e-5)
    assert set(ours.labels) == classes
    for mine, theirs in [(ours.labels, twin.labels), (ours.samples, twin.samples)]:
        assert len(set(mine)) == len(set(theirs)) == len(set(zip(mine, theirs, strict=True)))
