"""Where a reader has to guess, it checks the guess against the values, and asks if that fails."""

import io
import struct

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from specsort_drivers.formats import ReadOptions, read_bytes, read_files
from specsort_models.errors import DataError, IncompleteFileError, ReadError
from tests.formats import examples

X = 900.0 + 4 * np.arange(40)
_RANDOM = np.random.default_rng(2)
Y = np.round(
    _RANDOM.normal(0.6, 0.05, (24, 1))
    + _RANDOM.normal(0.2, 0.02, (24, 1)) * np.sin(X / 25)
    + _RANDOM.normal(0, 0.001, (24, 40)),
    4,
)
VALUES = pd.DataFrame(Y, columns=X)
NAMES = [f"n{at}" for at in range(24)]
SORTED = {
    "protein": np.sort(_RANDOM.uniform(8, 17, 24)).round(2),
    "dose": 0.25 + 2.5 * np.arange(24),
    "mass": 200.5 + 10 * np.arange(24),
    "id": 1001 + np.arange(24),
}


def read(text, **options):
    return read_files([("t.csv", text if isinstance(text, bytes) else text.encode())], ReadOptions(**options))


def beside(values=VALUES, **columns):
    return pd.concat([pd.DataFrame(columns), values], axis=1)


@pytest.fixture(params=["rows", "columns"])
def saved(request):
    return lambda frame: (
        frame.to_csv(index=False) if request.param == "rows" else frame.T.to_csv(header=False)
    )


@pytest.mark.parametrize("name", SORTED)
@pytest.mark.parametrize("x", [X, 740.0 + np.arange(40)], ids=["even", "serial"])
def test_a_sorted_column_does_not_turn_a_table(name, x):
    text, options = beside(VALUES.set_axis(x, axis=1), **{name: SORTED[name]}).to_csv(index=False), {}
    if name == "mass" and x is not X:  # the likelier axis, but for the values
        with pytest.raises(ReadError, match="“layout: rows”"):
            read(text)
        options = {"layout": "rows"}
    spectra = read(text, **options)
    assert (spectra.x.tolist(), spectra.y.tolist()) == (x.tolist(), Y.tolist())


@pytest.mark.parametrize("name", ["protein", "dose", "mass"])
@pytest.mark.parametrize("header", [True, False])
def test_a_sorted_column_is_not_taken_for_a_missing_axis(name, header):
    values = VALUES.set_axis([f"V{at + 1}" for at in range(40)], axis=1)
    text = beside(values, **{name: SORTED[name]}).to_csv(index=False, header=header)
    with pytest.raises(ReadError, match="“axis"):
        read(text)
    if header:
        spectra = read(text, axis="900:1056", layout="rows")
        assert (spectra.x.tolist(), spectra.y.tolist()) == (X.tolist(), Y.tolist())


def test_numbered_samples_are_not_taken_for_a_missing_axis():
    text = VALUES.T.add_prefix("S").to_csv(index=False)
    with pytest.raises(ReadError, match="“layout: columns”, with “axis"):
        read(text)
    spectra = read(text, layout="columns", axis="1056:900")
    assert (spectra.y.tolist(), spectra.samples[1]) == (Y[:, ::-1].tolist(), "S1")


def test_the_axis_option_reads_one_column_and_yields_to_the_file():
    assert read(examples.text(Y[:1].T), axis="900-1056").y.tolist() == Y[:1].tolist()
    assert read(VALUES.to_csv(), axis="1:2").x.tolist() == X.tolist()
    assert read(VALUES.T.to_csv(), axis="1:2").x.tolist() == X.tolist()
    with pytest.raises(DataError, match="850:1050, not '5'"):
        ReadOptions(axis="5")


@pytest.mark.parametrize("name", SORTED)
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_sorted_vector_does_not_turn_a_matlab_matrix(name, turn):
    variables = {"spectra": turn(Y), name: SORTED[name], "fat": Y[:, 0] * 9}
    assert read(examples.mat(**variables, x=X)).y.tolist() == Y.tolist()
    with pytest.raises(ReadError, match="“axis"):
        read(examples.mat(**variables))
    layout = "rows" if turn is np.asarray else "columns"
    spectra = read(examples.mat(**variables), axis="900:1056", layout=layout)
    assert (spectra.x.tolist(), spectra.y.tolist()) == (X.tolist(), Y.tolist())


def test_a_cut_off_matlab_4_file_is_incomplete():
    scipy.io.savemat(file := io.BytesIO(), {"y": Y, "x": X}, format="4")
    with pytest.raises(IncompleteFileError):
        read(file.getvalue()[:-5])


@pytest.mark.parametrize("word", ["Total", "Mean", "Max", "SD"])
@pytest.mark.parametrize("place", [3, 23, int(Y.mean(axis=1).argmax())])
def test_a_sample_may_be_called_like_a_statistic(saved, word, place):
    names = [*NAMES[:place], word, *NAMES[place + 1 :]]
    if (word, place) != ("Max", Y.mean(axis=1).argmax()):
        assert read(saved(beside(sample=names))).samples.tolist() == names


@pytest.mark.parametrize(
    ("word", "how"), [("Total", "sum"), ("Mean", "mean"), ("Median", "median"), ("SD", "std")]
)
def test_a_true_statistic_is_left_out_with_a_warning(saved, caplog, word, how):
    frame = pd.concat([beside(sample=NAMES), VALUES.agg([how]).round(3).assign(sample=word)])
    assert read(saved(frame)).samples.tolist() == NAMES
    assert repr(word) in caplog.text


@pytest.mark.parametrize("words", [["Mean"], ["SD"], ["Average", "Std. Dev."], ["Median", "Min", "Max"]])
def test_a_table_of_statistics_alone_gives_its_mean(saved, words):
    frame = VALUES.head(len(words)).assign(sample=words)[["sample", *X]]
    assert read(saved(frame)).y.tolist() == Y[:1].tolist()


@pytest.mark.parametrize("ids", [{}, {"sample": NAMES}], ids=["bare", "ids"])
def test_a_class_that_is_missing_in_every_second_row_stays_missing(saved, ids):
    labels = ["Pork", ""] * 6 + ["Beef", ""] * 6
    assert read(saved(beside(**ids, label=labels))).labels.tolist() == labels


def test_a_class_holds_for_the_replicates_of_its_sample(saved, caplog):
    frame = beside(sample=np.repeat(NAMES[:12], 2), label=["Pork", ""] * 6 + ["Beef", ""] * 6)
    assert read(saved(frame)).labels.tolist() == ["Pork"] * 12 + ["Beef"] * 12
    assert "12 empty cells of 'label'" in caplog.text


def test_cells_that_a_workbook_merges_are_filled():
    book = openpyxl.Workbook()
    for row in [["id", "label", *X], *([NAMES[at], "ab"[at // 12], *Y[at]] for at in range(24))]:
        book.active.append(row)
    for top in range(2, 26, 2):
        book.active.merge_cells(f"B{top}:B{top + 1}")
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).labels.tolist() == ["a"] * 12 + ["b"] * 12


def test_true_and_false_are_classes_only_when_chosen():
    text = beside(sample=NAMES, adulterated=[True, False] * 12).to_csv(index=False).encode()
    with pytest.raises(DataError, match="“label from: adulterated”"):
        read_files([("t.csv", text)], need_labels=True)
    assert set(read(text, label_from="adulterated").labels) == {"True", "False"}


def test_a_split_does_not_hide_the_classes():
    frame = beside(part=["cal", "val", "test"] * 8, meat=["Pork", "Beef"] * 12)
    assert set(read(frame.to_csv(index=False)).labels) == {"Pork", "Beef"}


def test_one_mislabelled_replicate_does_not_split_its_sample():
    frame = beside(sample=np.repeat(range(1, 13), 2), label=["Pork"] * 11 + ["Beef"] * 13)
    assert len(set(read(frame.to_csv(index=False)).samples)) == 12


@pytest.mark.parametrize("word", ["oops", "overrange", "<LOD"])
@pytest.mark.parametrize("title", ["", "nm,Absorbance\n"])
def test_a_word_for_the_first_value_is_reported(word, title):
    with pytest.raises(ReadError, match=f"column 2 holds '{word}'"):
        read(title + examples.text(zip(X, [word, *Y[0, 1:]], strict=True)).decode())


COUNTS = (Y[0] * 50_000).astype(int)


@pytest.mark.parametrize(("separator", "group", "decimal"), [("\t", ".", "comma"), (";", ",", "point")])
@pytest.mark.parametrize(
    ("heading", "counts", "options"),
    [
        ("Intensity", COUNTS, {}),
        ("Sample (counts)", COUNTS, {}),
        ("y", COUNTS, {"y_unit": "counts"}),
        ("y", [998, *COUNTS[1:] // 20], {}),
        ("y", [*COUNTS[:20] // 20, 998, *COUNTS[21:] // 20], {}),
    ],
)
def test_whole_counts_with_a_thousands_mark_are_asked_about(
    separator, group, decimal, heading, counts, options
):
    rows = [
        f"{x:.0f}{separator}{f'{count:,}'.replace(',', group)}\n" for x, count in zip(X, counts, strict=True)
    ]
    text = f"nm{separator}{heading}\n" + "".join(rows)
    with pytest.raises(ReadError, match=f"“decimal: {decimal}” if it is \\d+\\."):
        read(text, **options)
    assert read(text, decimal=decimal).y[0].tolist() == list(counts)


def test_three_decimals_are_no_counts_without_a_sign_of_it():
    rows = [[x, f"{count / 1000:.3f}"] for x, count in zip(X.astype(int), COUNTS, strict=True)]
    assert read(examples.text([["nm", "%T"], *rows])).y[0, 0] == COUNTS[0] / 1000
    sheet = [["nm", "Intensity"], *([int(x), 37.671] for x in X)]
    assert read(examples.xlsx(data=sheet)).y[0, 0] == 37.671


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["Dark", "Reference", "Sample"], [2]),
        (["Rad. (Ref.)", "Rad. (Target)", "Dark"], [1]),
        (["oil", "Background", "fat"], [0, 2]),
        (["Dark", "Milk", "White"], [0, 1, 2]),
    ],
)
def test_a_dark_and_a_reference_are_no_samples(names, kept):
    text = VALUES[:3].T.set_axis(names, axis=1).to_csv(index_label="nm")
    assert read(text).y.tolist() == Y[kept].tolist()


@pytest.mark.parametrize("order", [1, -1])
def test_a_scan_s_settings_are_no_spectra_on_either_side(order):
    settings = {"index": range(40), "version": 1, "temperature": 30.5, "gain": 4}
    frame = pd.DataFrame(
        settings | {"wavelength": X, "intensity": COUNTS, "reference": COUNTS * 2, "points": 40}
    )
    text = frame.iloc[:, ::order].to_csv(index=False).replace("index", "")
    assert read(text).y.tolist() == [COUNTS.tolist()]
    assert read(text.replace("\n", "\n" + ",".join(["[u]"] * 8) + "\n", 1)).y[0].tolist() == COUNTS.tolist()


@pytest.mark.parametrize("name", ["Soë Lômé-Liçmîfâ", "∞", "Żurek", "é"])
def test_utf_8_is_not_taken_for_a_code_page(name):
    text = f"nm\tNorm. DN\t{name}\n" + VALUES[:2].T.to_csv(sep="\t", header=False)
    assert read(text).samples[1] == name


def test_a_banner_gives_no_unit():
    assert read("# ground to 50 µm\n# nr a b c\n" + VALUES[:3].T.to_csv(sep=" ", header=False)).x_unit is None


def test_a_point_that_was_measured_twice_is_averaged():
    rows = [
        *zip(X[:20], Y[0, :20], strict=True),
        (X[19], Y[0, 19] + 0.2),
        *zip(X[20:], Y[0, 20:], strict=True),
    ]
    np.testing.assert_allclose(read(examples.text(rows)).y[0], Y[0] + 0.1 * (X[19] == X))
    rows[20] = X[3], 0.5
    with pytest.raises(ReadError, match="912 more than once"):
        read(examples.text(rows))


def test_blocks_that_are_equally_likely_need_the_option():
    text = pd.concat([VALUES.add_prefix("raw_"), (VALUES * 2).add_prefix("snv_")], axis=1).to_csv(index=False)
    with pytest.raises(ReadError, match=r"'raw', 'snv'.*“variable"):
        read(text)
    assert read(text, variable="raw").y.tolist() == Y.tolist()


@pytest.mark.parametrize(
    "header", ["a b c", "# a b c", "# made by a script\n# Wavelength (nm) a b c", "nm a b c"]
)
def test_names_among_spaces_stand_over_their_columns(header):
    text = f"{header}\n" + VALUES[:3].T.to_csv(sep=" ", header=False)
    assert read(text).samples.tolist() == list("abc")


def pairs(line):
    text = "\n".join(line.format(x + 0.5, y) for x, y in zip(examples.X, examples.Y[0], strict=True))
    return examples.jcamp(x=examples.X + 0.5, values=text).replace(b"(X++(Y..Y))", b"(XY..XY)")


@pytest.mark.parametrize(
    "data",
    [
        pairs("{}, {}"),
        pairs("{},{}"),
        pairs("{} {}")
        .replace(b".5", b",5")
        .replace(b"0.", b"0,")
        .replace(b"1.", b"1,")
        .replace(b"2.", b"2,"),
        examples.jcamp(x=examples.X + 0.5).replace(b".", b",").replace(b"Y,,Y", b"Y..Y"),
    ],
    ids=["pairs", "tight pairs", "pairs with commas", "commas throughout"],
)
def test_jcamp_s_dialects_give_the_same_spectrum(data):
    spectra = read(data)
    assert (spectra.x.tolist(), spectra.y.tolist()) == ((examples.X + 0.5).tolist(), examples.Y[:1].tolist())


def test_commas_between_whole_jcamp_values_stay_separators():
    data = examples.jcamp(X[:4], X[:4], values="900,30,31,32,33").replace(b"YFACTOR=1", b"YFACTOR=0,5")
    assert read(data).y.tolist() == [[15, 15.5, 16, 16.5]]


def test_a_perkinelmer_spectrum_is_read_and_must_be_whole():
    data = examples.perkin_elmer()
    spectra = read(data)
    assert (spectra.x.tolist(), spectra.y.tolist()) == (examples.X.tolist(), examples.Y[:1].tolist())
    assert (spectra.x_unit, spectra.y_unit) == ("cm-1", "absorbance")
    assert read(examples.perkin_elmer(b"%T", examples.Y[0] + 80)).y_unit == "percent transmittance"
    with pytest.raises(IncompleteFileError):
        read(data[:-9])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.nir", b"NIRCAL Project File\nVersion 2.23\n" + bytes(99), "Buchi"),
        ("a", struct.pack("<H128x", 2) + b"NIRSystems 6500" + bytes(99), "FOSS"),
        ("a.cal", bytes(range(200, 256)) + bytes(99), "FOSS"),
        ("a.bin", bytes(range(200, 256)) + bytes(99), "no known format. Export"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_gets_no_advice_on_encodings(name, data, cause):
    with pytest.raises(ReadError, match=cause):
        read_bytes(data, name)
