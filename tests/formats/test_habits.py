"""What people put into tables beside the spectra, and what they call things."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from specsort_drivers.formats import ReadOptions, read_files
from specsort_models.errors import ReadError
from tests.formats import examples

X = np.round(1000 + 3.857 * np.arange(30), 3)
Y = np.round(np.random.default_rng(1).normal(0.6, 0.05, (8, 1)) + 0.2 * np.sin(X / 30), 5)
SAMPLES = ["a", "a", "b", "b", "c", "c", "d", "d"]
LABELS = ["Pork"] * 4 + ["Beef"] * 4
VALUES = pd.DataFrame(Y, columns=X)
FRAME = pd.concat([pd.DataFrame({"sample": SAMPLES, "label": LABELS}), VALUES], axis=1)
ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
CSV = FRAME.to_csv(index=False)
PAIR = examples.text(zip(X, Y[0], strict=True)).decode()


def read(text, **options):
    return read_files([("t.csv", text if isinstance(text, bytes) else text.encode())], ReadOptions(**options))


def assert_as_clean(spectra, y=Y, labels=LABELS, samples=SAMPLES):
    assert (spectra.x.tolist(), spectra.y.tolist()) == (X.tolist(), y.tolist())
    assert labels is None or spectra.labels.tolist() == labels
    assert samples is None or spectra.samples.tolist() == samples


def summary(frame, word, how):
    return frame[[*X]].agg([how]).round(4).assign(sample=word, label=frame["label"].iloc[0])


@pytest.fixture(params=["rows", "columns"])
def saved(request):
    return lambda frame: (
        frame.to_csv(index=False) if request.param == "rows" else frame.T.to_csv(header=False)
    )


@pytest.mark.parametrize("place", [0, 2, len(FRAME.columns)])
@pytest.mark.parametrize("heading", ["2024", "ISO 1442", "moisture 105C", "RI 589 nm", "fat %"])
def test_another_column_of_numbers_is_no_part_of_the_spectrum(saved, heading, place):
    frame = FRAME.copy()
    frame.insert(place, heading, [61.3, 70.4, 65.0, 62.8, 66.1, 69.9, 64.2, 63.5])
    assert_as_clean(read(saved(frame)))


@pytest.mark.parametrize(
    "names", [("X", "Y"), ("NM", "TX"), ("Good", "Average"), ("ND", "SD"), ("Transmission oil", "Raw milk")]
)
@pytest.mark.parametrize("heading", ["label", "nm"])
def test_a_class_may_be_called_like_an_axis_a_unit_or_a_statistic(saved, names, heading):
    labels = np.repeat(names, 4).tolist()
    spectra = read(saved(pd.concat([pd.DataFrame({heading: labels}), VALUES], axis=1)))
    assert_as_clean(spectra, labels=labels, samples=None)
    assert spectra.y_unit is None


@pytest.mark.parametrize(
    "frame",
    [
        FRAME[[*X, "sample", "label"]],
        FRAME[FRAME.columns[::-1]],
        FRAME.assign(label=["Pork", "", "", "", "Beef", "", "", ""], sample=list("a b c d ")),
        FRAME.assign(label=["Pork.", *LABELS[1:]]),
        FRAME.rename(columns={"sample": "Probenname", "label": "Sorte"}),
        FRAME.assign(
            operator=["Ann"] * 7 + ["Max"], note=["", 'a "b",\nc', "mean", "", "x" * 300, "", "", ","]
        ),
        *(
            pd.concat([part for half in (FRAME[:4], FRAME[4:]) for part in (half, summary(half, word, how))])
            for word, how in (("Mean", "mean"), ("Mittelwert", "mean"), ("Std. Dev.", "std"))
        ),
    ],
    ids=[
        "names-last",
        "reversed",
        "merged-cells",
        "full-stop",
        "german",
        "notes",
        "means",
        "mittelwert",
        "deviations",
    ],
)
def test_an_edited_table_reads_as_the_clean_one(saved, frame):
    assert_as_clean(read(saved(frame)))


@pytest.mark.parametrize(
    "x", [X, X[:8], 990.0 + np.arange(30), np.arange(250, 280) / 100], ids=["cm", "few", "nm", "um"]
)
@pytest.mark.parametrize("ids", ["oil-{:02}", "{}", "2024000{}"])
@pytest.mark.parametrize(
    "values", [Y, (Y * 4e4).round(), 1.5 + Y[:, :1] + X / 1e4], ids=["plain", "counts", "straight"]
)
def test_numbered_samples_and_smooth_values_do_not_turn_the_table(saved, x, ids, values):
    samples, y = [ids.format(at) for at in (1, 2, 4, 5, 6, 7, 8, 9)], values[:, : len(x)]
    names = pd.DataFrame({"sample": samples, "label": LABELS, "weight": 1000.5 + 3 * np.arange(8)})
    spectra = read(saved(pd.concat([names, pd.DataFrame(y, columns=x)], axis=1)))
    assert (spectra.x.tolist(), spectra.y.tolist()) == (x.tolist(), y.tolist())
    assert (spectra.samples.tolist(), spectra.labels.tolist()) == (samples, LABELS)


def test_a_padded_title_may_hold_a_number_above_the_sample_numbers():
    frame = pd.concat([FRAME] * 3).assign(sample=range(1, 25))[["label", "sample", *X]]
    spectra = read("Scans,32" + "," * 30 + "\n" + frame.to_csv(index=False))
    assert_as_clean(spectra, np.tile(Y, (3, 1)), LABELS * 3, list(map(str, range(1, 25))))


def test_a_few_known_classes_are_not_spread_over_the_unknown(saved):
    labels = ["Pork", "Beef", "", "", "", "", "", ""]
    assert_as_clean(read(saved(FRAME.assign(label=labels))), labels=labels)


def headed(style):
    return FRAME.rename(columns=lambda name: name if isinstance(name, str) else style(name)).to_csv(
        index=False
    )


def with_second_row(numbers):
    return CSV.replace("\n", "\n" + examples.text([["", "", *numbers]]).decode(), 1)


R_FRAME = FRAME.set_axis(range(1, 9))
TABLES = {
    "R write.table, commas": R_FRAME.to_csv(index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "R write.table, semicolons": R_FRAME.to_csv(index_label=False, sep=";", decimal=","),
    "R matrix column": headed("NIR.{}.nm".format),
    "MATLAB writetable": headed(lambda x: f"x{x}".replace(".", "_")),
    "name with a digit": headed("NIR1_{}".format),
    "unit with a digit": headed("{} (1/cm)".format),
    "single quotes": FRAME.to_csv(index=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC),
    "long notes first": pd.concat(
        [FRAME["sample"].rename("note") * 300 + " 1 2" * 2 + "z" * 200, FRAME], axis=1
    ).to_csv(),
    "numbered columns": with_second_row(range(1, 31)),
    "axis in two units": with_second_row((1e7 / X).round(2)),
    "lines in one cell": "".join(f'"{line}"\n' for line in CSV.splitlines()),
    "lines in one cell, padded": CSV.replace("\n", ";;\r\n"),
    "lines in one column of a sheet": lambda: examples.xlsx(a=[[line] for line in CSV.splitlines()]),
    "long notes on another sheet": lambda: examples.xlsx(notes=[["word " * 50, 1]] * 40, data=ROWS),
    "old Mac, with a line feed": FRAME.assign(note="a\nb").to_csv(index=False, lineterminator="\r"),
    "joined with byte order marks": "".join(
        "\ufeff" + half.to_csv(index=False) for half in (FRAME[:4], FRAME[4:])
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_program_s_table_reads_as_the_clean_one(name):
    assert_as_clean(read(TABLES[name]() if callable(TABLES[name]) else TABLES[name]))


@pytest.mark.parametrize("corners", [[0], [0, 0], [np.nan]])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_matlab_matrix_may_have_class_numbers_beside_it(corners, turn):
    classes = np.vstack([corners, np.tile(np.repeat([1, 2], 4)[:, None], len(corners))])
    np.savetxt(text := io.StringIO(), turn(np.hstack([classes, np.vstack([X, Y])])), "%16.7e")
    if np.isnan(corners[0]) and turn is np.transpose:
        with pytest.raises(ReadError, match="Row 1 has 'nan'"):
            read(text.getvalue())
    else:
        assert_as_clean(read(text.getvalue()), labels=None, samples=None)


def test_pandas_numbering_of_equal_headings_and_joined_frames_makes_no_classes_or_replicates():
    renamed = pd.read_csv(io.StringIO(VALUES.T.set_axis(LABELS, axis=1).to_csv()), index_col=0)
    assert_as_clean(read(renamed.to_csv()), samples=None)
    joined = FRAME.drop(columns="sample").set_axis([0, 1, 2, 3] * 2)
    assert len(set(read(joined.to_csv()).samples)) == 8


def test_each_sheet_may_be_a_class():
    book = examples.xlsx(Pork=ROWS[:5], Beef=ROWS[:1] + ROWS[5:])
    assert_as_clean(read(book, label_from="sheet"))


def retyped(row, separator):
    lines = PAIR.replace(",", "\t").splitlines(keepends=True)
    lines[row] = lines[row].replace("\t", separator)
    return "".join(lines)


@pytest.mark.parametrize(
    ("text", "y_unit"),
    [
        *((retyped(row, separator), None) for row in (0, 9, -1) for separator in ("  ", ";", ",")),
        (PAIR + "\nPeak table\n1003.5,0.7\n1100.2,0.5\n", None),
        ("30,1\n" + PAIR + "\n2024,12.5\n", None),
        ("# wavenumber absorbance\n" + PAIR.replace(",", " "), "absorbance"),
        ("Created as New Dataset,Sample 012\ncm-1,A\n" + PAIR, "absorbance"),
        ("##TITLE=x\n##DATA TYPE=INFRARED SPECTRUM\n##XUNITS=1/CM\n##YUNITS=Abs\n" + PAIR, "absorbance"),
        (examples.text([["Wavenumber", *X], ["Absorbance", *Y[0]]]), "absorbance"),
    ],
    ids=lambda _: "",
)
def test_one_spectrum_keeps_every_point_and_gains_none(text, y_unit):
    assert_as_clean(spectra := read(text), Y[:1], None, None)
    assert spectra.y_unit == y_unit


def test_a_short_second_range_of_whole_numbers_is_kept(saved):
    x = [*range(900, 960, 2), 1500, 1502]
    assert read(saved(pd.DataFrame(np.hstack([Y, Y[:, :2]]), columns=x))).x.tolist() == x


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV + headed(lambda x: x + 1.5), "Row 10 starts a table with another axis"),
        (CSV + FRAME[["sample", "label", *X[::-1]]].to_csv(index=False), "Row 10 starts a table"),
        (FRAME.melt(["sample", "label"], var_name="nm").to_csv(index=False), "Pivot it"),
        (PAIR + "\n1003.5,0.7\n", "Row 32 has 1003.5, which is out of the axis's order"),
        ("".join(f"{nm};37.{nm}\n" for nm in range(900, 930)), "37.900 could be a decimal or a thousands"),
        (PAIR.replace("\n", "%\n"), "percent signs"),
        (CSV.replace("1000.0", "10", 1), "Column 3 has the heading '10'"),
        (CSV.replace("1038.57", "oops", 1), "Column 13 has the heading 'oops'"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_what_cannot_be_settled_is_named(text, cause):
    with pytest.raises(ReadError, match=cause):
        read(text)
