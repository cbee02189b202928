"""The Cary and Antaris simulators, pinned to real exports lest they share a mistake with the readers."""

import re
from datetime import datetime

import numpy as np
import openreadout
import pytest
from PIL import Image

from specsort_drivers.formats import parse_file_name, read, read_bytes
from specsort_drivers.simulators import antaris, cary, pieces
from specsort_drivers.simulators.antaris import AntarisSimulator
from specsort_drivers.simulators.cary import CarySimulator
from specsort_models.errors import DataError, IncompleteFileError
from specsort_models.units import YUnit
from tests.support import DATA, needs_data

FTIR = DATA / "ftir"
MOF = "mof230_2021-04-28T16-39-43"


@needs_data
@pytest.mark.parametrize(
    ("resolution", "stem"), [(2, "Celulosa 2_0001"), (4, "mof90_2021-04-28T16-55-48"), (8, MOF)]
)
def test_the_cary_grid_and_asp_text_are_microlabs(resolution, stem):
    real = read(FTIR / "a2r" / f"{stem}.a2r")
    np.testing.assert_allclose(cary.grid(resolution), real.x, rtol=1e-13)
    ours, theirs = (
        cary.asp(real, resolution, ".").split(),
        (FTIR / "asp" / f"{stem}.asp").read_bytes().split(),
    )
    assert ours[:6] == theirs[:6]
    assert (
        np.mean([a == b for a, b in zip(ours, theirs, strict=True)]) > 0.9
    )  # .NET rounds halves its own way


@needs_data
def test_the_spc_bytes_are_microlabs():
    real = (FTIR / "spc-microlab" / f"{MOF}.spc").read_bytes()
    ours = cary.spc(read(FTIR / "a2r" / f"{MOF}.a2r"), 8, MOF)
    log = 544 + 4 * 900
    for same in (slice(0, 45), slice(54, 325), slice(512, log), slice(log + 4, log + 100)):
        assert ours[same] == real[same]


@needs_data
def test_the_a2r_bytes_are_microlabs():
    path = FTIR / "a2r" / f"{MOF}.a2r"
    real, ours = path.read_bytes(), cary.a2r(read(path), datetime.fromisoformat("2021-04-28T16:39:43"))
    real_result, our_result = (data.rindex(b"\x01\0\0\0\x01\x01\x84\x03") for data in (real, ours))
    assert ours[:37] == real[:37]
    assert our_result == real_result - len("LEAR-PC") + len("LAB-PC")
    time = 22 + 8 * 900 + 48
    assert ours[our_result:][:time] == real[real_result:][:time]
    assert ours[our_result:][time + 8 : time + 36] == real[real_result:][time + 8 : time + 36]


@needs_data
def test_the_antaris_grid_and_csv_bytes_are_results():
    path = FTIR / "csv-antaris" / "Sample [Offline] 4A00D307-C186-42F8-8A98-0D172AC118F9.csv"
    real = read(path)
    np.testing.assert_allclose(antaris.GRID, real.x, atol=0.006)
    assert antaris.csv(real.x, real.y[0]) == path.read_bytes()


@pytest.mark.parametrize(
    ("resolution", "unit", "comma"), [(4, YUnit.ABSORBANCE, False), (8, YUnit.PERCENT_TRANSMITTANCE, True)]
)
def test_cary_twins_share_a_stem_and_their_values(tmp_path, resolution, unit, comma):
    simulator = CarySimulator(tmp_path, pause=0)
    simulator.resolution, simulator.y_unit, simulator.decimal_comma = resolution, unit, comma
    paths = simulator.measure("low residue", "head_7")
    assert [path.name for path in paths] == ["head_7_0000.a2r", "head_7_0000.asp", "head_7_0000.spc"]
    assert (b"," in paths[1].read_bytes()) == comma
    twins = [read(path) for path in paths]
    for twin in twins:
        np.testing.assert_allclose(twin.y, twins[0].y, rtol=1e-6)
        assert (twin.y_unit, list(twin.samples)) == (unit, ["head_7"])
    assert [twin.simulated for twin in twins] == [True, False, True]
    with openreadout.File(paths[2]) as peer:
        np.testing.assert_allclose(peer.read_trace()[0, ::-1], twins[0].y[0], rtol=1e-6)


def test_a_cary_never_overwrites_or_leaves_its_folder(tmp_path):
    simulator = CarySimulator(tmp_path, pause=0)
    simulator.dated_names = True
    paths = [path for _ in range(3) for path in simulator.measure("no residue", "../a")]
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert parse_file_name(paths[0].name).time
    with pytest.raises(DataError, match="no 'leek'"):
        simulator.measure("leek", "a")


def test_an_antaris_leaves_a_report_and_a_plot_under_other_guids(tmp_path):
    spectrum, plot, report = paths = AntarisSimulator(tmp_path, pause=0).measure("plain", "Sample")
    assert len({re.search(r" ([0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12})\.", p.name)[1] for p in paths}) == 3
    assert spectrum.name.startswith("Sample [Offline] ")
    assert spectrum.stat().st_size == 45_153
    assert plot.name in report.read_text("utf-16")
    with Image.open(plot) as image:
        assert image.format == "PNG"
    assert read(tmp_path).y.shape == (1, 1557)


def test_antaris_spa_files_state_their_unit_and_a_background_is_left_out_of_training(tmp_path):
    simulator = AntarisSimulator(tmp_path, pause=0)
    simulator.archive = "spa"
    simulator.measure("organic", "m1")
    assert read(simulator.measure_background()).y_unit == "single beam"
    spectra = read(tmp_path)
    assert (len(spectra), spectra.y_unit, spectra.simulated) == (1, "log(1/R)", True)
    np.testing.assert_allclose(spectra.x, antaris.GRID, atol=1e-3)


@pytest.mark.parametrize("kind", [CarySimulator, AntarisSimulator])
def test_files_grow_in_place_and_are_incomplete_until_the_last_piece(tmp_path, monkeypatch, kind):
    seen = set()
    monkeypatch.setattr(
        pieces.time, "sleep", lambda _: seen.update((p, p.read_bytes()) for p in tmp_path.iterdir())
    )
    kind(tmp_path).measure(kind.classes[0], "a")
    parts = [
        (p, data) for p, data in seen if data != p.read_bytes() and not parse_file_name(p.name).is_companion
    ]
    assert len(parts) >= 4
    for path, data in parts:
        with pytest.raises(IncompleteFileError):
            read_bytes(data, path.name)


@pytest.mark.parametrize(
    ("kind", "band", "noise", "top"),
    [
        (CarySimulator, (2450, 2700), (0.7e-4, 1.6e-4), 0.5),
        (CarySimulator, (1950, 2250), (2.1e-4, 4.8e-4), 0.5),
        (AntarisSimulator, (6000, 6500), (1.5e-5, 2.5e-5), 0.7),
    ],
)
def test_signal_and_noise_are_the_instruments(tmp_path, kind, band, noise, top):
    spectra = kind(tmp_path).training_set()
    inside = spectra.y[:, (spectra.x > band[0]) & (spectra.x < band[1])]
    assert noise[0] < np.diff(inside, 3).std() / np.sqrt(20) < noise[1]
    assert 0 < np.median(spectra.y.min(axis=1)) < np.median(spectra.y.max(axis=1)) < top


@pytest.mark.parametrize("kind", [CarySimulator, AntarisSimulator])
def test_the_training_set_teaches_the_classes_of_new_measurements(tmp_path, kind):
    simulator = kind(tmp_path, seed=3, pause=0)
    training = simulator.training_set()
    assert training.simulated
    assert np.array_equal(training.y, kind(tmp_path, seed=3).training_set().y)
    targets = training.labels[:, None] == np.array(kind.classes)
    left, strengths, directions = np.linalg.svd(training.y - training.y.mean(axis=0), full_matrices=False)
    scores = left[:, :8] * strengths[:8]
    means = np.array([scores[column].mean(axis=0) for column in targets.T])
    precision = np.linalg.inv(np.cov((scores - targets @ means).T))
    for label in kind.classes:
        y = read(simulator.measure(label, f"new {label}")[0]).y[0]
        offsets = directions[:8] @ (y - training.y.mean(axis=0)) - means
        assert kind.classes[np.einsum("cd,de,ce->c", offsets, precision, offsets).argmin()] == label
