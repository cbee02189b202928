import csv
import json

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from spectral.io import envi

import specsort
from specsort.imaging import map_capture, training_set
from specsort_models.errors import DataError
from tests.quantities.mixtures import fat_alone, write_table
from tests.specim.cubes import small_belt, write_cube
from tests.support import run_cli


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "t.csv", fat_alone(4).replace(samples=["a 1", "B", "B", "c"]))


@pytest.mark.parametrize("heading", ["fat (%)", "Fat [%]", "FAT %", "fat in %", "fat_%"])
def test_a_column_gives_values_and_its_unit(tmp_path, heading):
    known = fat_alone(6)
    known.quantities["fat"][2] = np.nan
    spectra = specsort.read(write_table(tmp_path / "t.csv", known, ("id", heading)), quantities=["fat"])
    assert_allclose(spectra.quantities["fat"], known.quantities["fat"])
    assert (spectra.quantity_units, spectra.labels) == ({"fat": "%"}, None)


@pytest.mark.parametrize(
    "text",
    [
        "sample,fat (%)\na 1,1.5\nB,2.25\n",
        "Lab results\n\nProbe;fat (%);Datum\r\nb;2,25;1.2.2026\r\n;;\r\nA 1 ;1,5;1.2.2026\r\nc;n/a;\r\n",
        "\ufeffno.\tlot\tfat\n1\ta 1\t1.5%\n2\tB\t2.0 %\n3\tB\t2.5%\n4\tunscanned\t9%",
        "Customer;Dairy\nMethod;Gerber\nlot;fat\n;%\na 1;1,5\nB;2,25\nc;-\n",
        "Results, by Gerber\nsample,fat\uff08%\uff09\nc,n/a\nc,#DIV/0!\nc,-\na 1,1.5\nB,2.25\n",
        "sample,fat %\na 1,1.4\n,1.6\nB,2\n,2.5\n",
        'id,fat %\n"a 1","1,5"\nB,"2,25"\nc,\n',
    ],
)
def test_a_file_of_values_as_labs_save_it(tmp_path, table, text):
    (values := tmp_path / "values.csv").write_text(text)
    for names in ["fat"], []:
        spectra = specsort.read(table, quantities=names, values=values)
        assert_allclose(spectra.quantities["fat"], [1.5, 2.25, 2.25, np.nan])
        assert spectra.quantity_units == {"fat": "%"}


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        (["1", "2", "3"], "No.,sample,fat\n1,3,3.5\n2,1,1.5\n3,9,9.5\n"),
        (["1", "2", "3"], ",tube,fat\n1,3,3.5\n2,1,1.5\n3,9,9.5\n"),
        (["001", "002", "100"], "sample,fat\n1,1.5\n100,3.5\n"),
        (["1", "01", "3"], "sample,fat\n1,1.5\n3,3.5\n"),
    ],
)
def test_numbered_samples_get_their_own_values(tmp_path, ids, text):
    table = write_table(tmp_path / "t.csv", fat_alone(3).replace(samples=ids))
    (values := tmp_path / "values.csv").write_text(text)
    assert_allclose(specsort.read(table, values=values).quantities["fat"], [1.5, np.nan, 3.5])


def test_values_are_not_taken_for_ids(tmp_path):
    table = write_table(tmp_path / "t.csv", fat_alone(3).replace(samples=["1", "2", "3"]))
    (values := tmp_path / "values.csv").write_text("sample,fat,ash\nA,1,7\nB,2.5,8\n")
    with pytest.raises(DataError, match="No column holds"):
        specsort.read(table, values=values)


def test_sheets_of_different_samples_are_joined(tmp_path, table):
    book = openpyxl.Workbook()
    for rows in [["a 1", 1], ["B", 2]], [["c", 3]]:
        sheet = book.create_sheet()
        for row in ["sample", "fat"], *rows:
            sheet.append(row)
    book.save(tmp_path / "lab.xlsx")
    assert specsort.read(table, values=tmp_path / "lab.xlsx").quantities["fat"].tolist() == [1, 2, 2, 3]


def test_a_workbook_of_values_in_the_folder_of_spectra(tmp_path):
    known, book = fat_alone(3), openpyxl.Workbook()
    for name, y in zip("abc", known.y, strict=True):
        np.savetxt(tmp_path / f"{name}.csv", np.column_stack([known.x, y]), delimiter=",")
    for row in ["sample", "fat"], ["c", 3.125], ["a", 1], ["b", 2]:
        book.active.append(row)
    book.save(tmp_path / "lab.xlsx")
    assert specsort.read(tmp_path, values=tmp_path / "lab.xlsx").quantities["fat"].tolist() == [1, 2, 3.125]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("sample,fat\nx,1\ny,2\n", "fat", "No column holds the spectra's sample ids, which look like 'a 1'"),
        ("sample,fat\nB,<0.1\nc,2\n", "fat", "holds '<0.1'"),
        ("sample,fat\nB,1,5\nc,2,5\n", "fat", "decimal mark"),
        ("sample,fat\nB,1\nc,2\n", "oil", "no columns are called 'oil'. There are: 'fat'"),
        ("sample,fat (g/kg)\nB,1\nc,2\n", "fat (%)", "in g/kg, not in %"),
        ("sample;fat\nB;1.200\nc;950\n", "fat", "may mark thousands"),
        ("sample,analyte,result\nB,fat,1\nB,ash,2\n", "result", "several quantities"),
        ("", "fat", "row of headings"),
    ],
)
def test_values_that_cannot_be_used_say_why(tmp_path, table, text, name, message):
    (values := tmp_path / "values.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        specsort.read(table, quantities=[name], values=values)


def test_train_classify_and_evaluate(tmp_path, capsys):
    known, new = (write_table(tmp_path / f"{seed}.csv", fat_alone(40, seed)) for seed in (0, 1))
    model, out = tmp_path / "m.specsort", tmp_path / "out.csv"
    assert run_cli("train", known, "-o", model, "--label-from", "Fat (%)") == 1
    assert "--quantity" in capsys.readouterr().err
    assert run_cli("train", known, "-o", model, "--quantity", "fat") == 0
    assert "fat (%): RMSECV 0." in capsys.readouterr().out
    assert run_cli("evaluate", model, new, "--json") == 0
    assert json.loads(capsys.readouterr().out)["quantities"]["fat"]["rmse"] < 0.2
    assert run_cli("classify", model, new, "--csv", out) == 0
    assert "fat (95%)" in capsys.readouterr().out
    first = next(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert float(first["quantities.fat"]) == pytest.approx(fat_alone(40, 1).quantities["fat"][0], abs=0.4)


@pytest.mark.parametrize("with_classes", [True, False])
def test_a_map_and_its_objects_have_the_values(tmp_path, with_classes):
    belt = small_belt()
    data, names = belt.record(tmp_path / "taught", 192), "{" + ", ".join(["none", *belt.classes]) + "}"
    labels = write_cube(tmp_path / "labels.raw", belt.truth(0, 192)[:, None], class_names=names)
    pixels = training_set(data, labels, pixels=8)
    level = [belt.classes.index(label) + 1 for label in pixels.labels]
    pixels = pixels.replace(quantities={"level/kg": level}, labels=pixels.labels if with_classes else None)
    belt.record(tmp_path / "tray", 72, first=192)
    map_capture(specsort.train(pixels, "pca-lda" if with_classes else "pls"), tmp_path / "tray", tmp_path)
    image, truth = envi.open(str(tmp_path / "tray_quantities.hdr")), belt.truth(192, 72)
    with image.fid:
        values = image.read_band(0)
    assert np.isnan(values[truth == 0]).mean() > 0.97
    assert_allclose([np.nanmedian(values[truth == c]) for c in (1, 2, 3, 4)], [1, 2, 3, 4], atol=0.4)
    objects = list(csv.DictReader((tmp_path / "tray_objects.csv").read_text("utf-8-sig").splitlines()))
    expected = [truth[int(float(row["line"])), int(float(row["sample"]))] for row in objects]
    assert len(objects) == 12
    assert_allclose([float(row["quantities.level/kg"]) for row in objects], expected, atol=0.6)
    with Image.open(tmp_path / "tray_quantity1_level-kg.png") as picture:
        assert len(picture.getcolors(9999)) > 100


def test_subfolders_are_samples_where_the_values_list_them_and_otherwise_classes(tmp_path):
    known = fat_alone(6)
    for at, y in enumerate(known.y):
        (folder := tmp_path / "scans" / ("cow", "goat")[at % 2]).mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / f"{'abcdef'[at]}.csv", np.column_stack([known.x, y]), delimiter=",")
    (values := tmp_path / "values.csv").write_text("sample,fat\ncow,4\ngoat,3\n")
    spectra = specsort.read(tmp_path / "scans", values=values)
    assert (spectra.labels, spectra.quantities["fat"].tolist()) == (None, [4, 4, 4, 3, 3, 3])
    values.write_text(
        "sample,kind,fat\n" + "".join(f"{s},{('cow', 'goat')[n % 2]},{n}\n" for n, s in enumerate("abcdef"))
    )
    spectra = specsort.read(tmp_path / "scans", values=values)
    assert (spectra.labels[0], spectra.quantities["fat"].tolist()) == ("cow", [0, 2, 4, 1, 3, 5])


def with_references(tmp_path, separator, mark, cells, own):
    """The values as read from a column of the spectra's table, or from a file of their own."""
    known = fat_alone(len(cells))
    rows = [["id", "fat", *(f"{x:.0f}" for x in known.x)]]
    for at, (cell, y) in enumerate(zip(cells, known.y, strict=True)):
        rows.append([f"s{at}", cell, *(f"{each:.5f}".replace(".", mark) for each in y)])
    for name, stop in ("t.csv", None), ("values.csv", 2):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(row[:stop] for row in rows)
    values = None if own else tmp_path / "values.csv"
    return specsort.read(tmp_path / "t.csv", quantities=["fat"], values=values).quantities["fat"].tolist()


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize(
    ("separator", "mark", "cells"),
    [
        (",", ".", ["45", "1,234", "78"]),
        ("\t", ".", ["45", "1,234", "78"]),
        (";", ".", ["45", "1,234", "2,500", "45,000"]),
        (",", ".", ["1,234", "2,500", "3,100"]),
        ("\t", ".", ["1,234", "2,500", "3,100"]),
        (";", ",", ["45", "1.234", "78"]),
        (";", ",", ["1.234", "2.500", "3.100"]),
    ],
)
def test_thousands_are_not_taken_for_decimals(tmp_path, separator, mark, cells, own):
    with pytest.raises(DataError, match="'fat' may mark thousands"):
        with_references(tmp_path, separator, mark, cells, own)


@pytest.mark.parametrize(
    ("separator", "mark", "own"),
    [*((*kind, own) for kind in (";,", ",.", "\t.") for own in (True, False)), ("\t", ",", True)],
)
@pytest.mark.parametrize("values", [[1.234, 2.345, 3.456], [12.345, 14, 11.125], [0, 1.125, 100]])
def test_three_decimals_are_not_taken_for_thousands(tmp_path, separator, mark, values, own):
    cells = [str(each).replace(".", mark) for each in values]
    assert with_references(tmp_path, separator, mark, cells, own) == values


def test_the_rest_of_a_file_shows_its_decimal_mark(tmp_path):
    assert with_references(tmp_path, ";", ",", ["45", "1,234", "78"], own=True) == [45, 1.234, 78]
    table = write_table(tmp_path / "t.csv", fat_alone(2).replace(samples=["a", "b"]))
    (values := tmp_path / "values.csv").write_text("sample;fat;ash\na;45;0,5\nb;1,234;1\n")
    assert specsort.read(table, values=values).quantities["fat"].tolist() == [45, 1.234]
    values.write_text('sample,fat\na,45\nb,"1,234"\n')
    assert specsort.read(table, values=values, decimal="point").quantities["fat"].tolist() == [45, 1234]


@pytest.mark.parametrize(("mark", "said", "fat"), [(".", "comma", 1.234), (",", "point", 1234)])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_the_mark_said_for_the_values_leaves_the_spectra_as_they_are(tmp_path, separator, mark, said, fat):
    y = (0.9 + np.arange(40) / 200).round(3)
    rows = "".join(f"{900 + at}{separator}{each:.3f}\n" for at, each in enumerate(y)).replace(".", mark)
    (path := tmp_path / "a.csv").write_text(f"nm{separator}absorbance\n{rows}")
    (values := tmp_path / "values.tsv").write_text("sample\tfat\na\t1,234\n")
    spectra = specsort.read(path, values=values, decimal=said)
    assert (spectra.y[0].tolist(), spectra.quantities["fat"].tolist()) == (y.tolist(), [fat])


@pytest.mark.parametrize(("mark", "said"), [(".", "comma"), (",", "point")])
def test_the_mark_said_for_the_spectra_yields_to_another_column_of_values(tmp_path, mark, said):
    table = write_table(tmp_path / "t.csv", fat_alone(2).replace(samples=["a", "b"]))
    (values := tmp_path / "values.csv").write_text("sample;fat;ash\na;1.234;0.5\nb;2;1".replace(".", mark))
    assert specsort.read(table, values=values, decimal=said).quantities["fat"].tolist() == [1.234, 2]
    # Where the reader has to ask, the answer holds.
    values.write_text("sample;fat;ash\na;1.234;0.5\nb;950;1".replace(".", mark))
    assert specsort.read(table, values=values, decimal=said).quantities["fat"].tolist() == [1234, 950]


def test_a_title_row_of_an_export_with_decimal_commas_reads_alike_twice(tmp_path):
    rows = "".join(f"{900 + 2 * at};{0.3 + at / 1e4:.5f}\n".replace(".", ",") for at in range(200))
    (path := tmp_path / "a.csv").write_text(f"fat;1,234\nnm;absorbance\n{rows}")
    for _ in range(2):
        assert specsort.read(path, quantities=["fat"]).quantities["fat"].tolist() == [1.234]
