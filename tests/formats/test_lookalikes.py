"""Ordinary files that resemble something which the readers leave out, fill in or refuse."""

import io

import numpy as np
import openpyxl
import pytest

from specsort_drivers.formats import ReadOptions, read_files
from specsort_models.errors import ReadError
from tests.formats import examples
from tests.formats.test_doubt import VALUES, X, Y, beside, read

AXIS = "900:1056"


def in_columns(titles, values=VALUES[:4]):
    return f"{titles}\n{values.T.to_csv(header=False)}"


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.create_sheet("form").merge_cells("A1:A3")
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("titles", ["nm,Intensity,,,", "nm,Counts"])
def test_whole_counts_under_one_heading_are_all_spectra(titles):
    counts = (VALUES[:4] * 5000).astype(int)
    assert read(in_columns(titles, counts)).y.tolist() == counts.to_numpy().tolist()


def test_chocolates_over_a_row_of_units_are_samples():
    text = in_columns("nm,White,Dark,Milk,Ruby\n" + ",Absorbance" * 4)
    assert read(text).samples.tolist() == ["White", "Dark", "Milk", "Ruby"]


def test_chocolates_in_jcamp_blocks_are_samples():
    blocks = [
        examples.jcamp(y=y).replace("Thé".encode(), name)
        for name, y in zip([b"Dark", b"Milk", b"White"], examples.Y, strict=False)
    ]
    text = b"##TITLE=all\n##JCAMP-DX=5.01\n##DATA TYPE=LINK\n##BLOCKS=3\n%b\n##END=\n" % b"\n".join(blocks)
    assert read(text).y.tolist() == examples.Y[:3].tolist()


def test_a_dark_with_its_reference_is_left_out_beside_named_samples(caplog):
    assert read(in_columns("nm,Dark,Reference,olive,sunflower")).y.tolist() == Y[2:4].tolist()
    assert "'Dark', 'Reference'" in caplog.text


def test_pepper_is_no_perkinelmer_file():
    assert len(read(in_columns("PEPE NERO\nnm,a,b,c,d"))) == 4


def test_a_class_that_is_merged_over_columns_holds_for_each():
    titles = [[None, "Trial 3"], ["class", "Pork", None, "Beef"], ["nm", *"abcd"]]
    spectra = read(workbook([*titles, *np.c_[X, Y[:4].T].tolist()], "B1:E1", "B2:C2", "D2:E2"))
    assert (spectra.labels.tolist(), spectra.y.tolist()) == (["Pork"] * 2 + ["Beef"] * 2, Y[:4].tolist())


def test_a_missing_class_does_not_split_its_sample():
    frame = beside(sample=np.repeat(range(1, 9), 3), label=["a", "a", ""] * 4 + ["b", "b", ""] * 4)
    assert len(set(read(frame.to_csv(index=False)).samples)) == 8


def test_an_external_validation_is_no_class():
    assert read(beside(part=["train", "test", "external validation"] * 8).to_csv(index=False)).labels is None


@pytest.mark.parametrize("folder", ["{split}/{label}", "{label}/{split}"])
@pytest.mark.parametrize("restarts", [True, False])
def test_each_file_of_a_split_folder_is_its_own_sample(folder, restarts):
    paths = [
        f"{folder.format(split=split, label=label)}/{number + (0 if restarts else first)}.csv"
        for first, split in [(1, "train"), (3, "test")]
        for label in ("pork", "beef")
        for number in range(2)
    ]
    files = [(path, examples.text(zip(X, y, strict=True))) for path, y in zip(paths, Y, strict=False)]
    spectra = read_files(files, ReadOptions())
    assert (len(set(spectra.samples)), set(spectra.labels)) == (8, {"pork", "beef"})
    assert any("train" in sample for sample in spectra.samples) == restarts


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (VALUES.T.to_csv(index=False, header=False), 24),
        (VALUES[:3].T.to_csv(index=False, header=False), 3),
        (examples.mat(y=Y.T), 24),
    ],
    ids=["table", "few", "matlab"],
)
def test_a_given_axis_is_not_laid_across_the_samples(data, count):
    with pytest.raises(ReadError, match="layout: columns"):
        read(data, axis=AXIS)
    assert read(data, axis=AXIS, layout="columns").y.tolist() == Y[:count].tolist()


def test_a_given_axis_is_not_stretched_over_a_property():
    text = beside(fat=Y[:, 0] * 40).to_csv(index=False, header=False)
    with pytest.raises(ReadError, match=r"id or a property.*points: 41"):
        read(text, axis=AXIS)
    assert len(read(text, axis=AXIS, points=41).x) == 41


def test_column_numbers_are_no_spectrum():
    text = VALUES.set_axis(range(2, 42), axis=1).to_csv(index=False)
    assert read(text, axis=AXIS).y.tolist() == Y.tolist()


def test_a_given_axis_takes_spectra_that_only_rise():
    y = np.round(Y[:, :1] + np.linspace(2, 3, 40) ** 1.1, 4)
    assert read(examples.text(y), axis=AXIS).y.tolist() == y.tolist()


@pytest.mark.parametrize("scale", [1, 5000])
def test_a_first_spectrum_that_starts_evenly_is_no_axis(scale):
    y = np.round(scale * (Y[:8, :1] + np.sin(np.linspace(0, 3, 100))), 5)
    with pytest.raises(ReadError, match="“axis"):
        read(examples.text(y.T))
    assert read(examples.text(y.T), axis=AXIS, layout="columns").y.tolist() == y.tolist()


def test_saturated_ends_are_not_cut_from_a_given_axis():
    y = Y.copy()
    y[:, :3] = 6
    text = "".join(",".join(f"{value:g}" for value in row) + "\n" for row in y)
    with pytest.raises(ReadError, match="40” if such numbers are values, or “points: 37"):
        read(text, axis=AXIS)
    assert read(text, axis=AXIS, points=40).y.tolist() == y.tolist()


def test_a_first_spectrum_that_only_rises_is_no_axis_but_micrometres_are():
    y = np.round(Y[:8, :1] + np.cumsum(1.2 + np.sin(np.arange(100) / 3)) / 100, 5)
    with pytest.raises(ReadError, match="“axis"):
        read(examples.text(y.T))
    x = np.round(1e4 / np.linspace(10_000, 4000, 100), 4)
    assert read(examples.text(np.c_[x, y.T])).x.tolist() == x.tolist()
