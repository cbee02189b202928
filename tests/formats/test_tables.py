"""One small data set, saved in the ways that people and programs save tables."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from specsort_drivers.formats import ReadOptions, read_bytes
from specsort_drivers.formats.numbers import number
from specsort_models.errors import IncompleteFileError, ReadError

X = np.round(899.327 + 3.861 * np.arange(40), 3)
Y = np.round(np.random.default_rng(0).normal(0.5, 0.4, (6, 1)) + np.sin(X / 20), 5)
SAMPLES = ["p1", "p1", "p2", "b1", "b1", "b2"]
LABELS = ["Pork"] * 3 + ["Beef"] * 3
ROWS = [
    ["sample", "label", *map(str, X)],
    *([s, c, *map(str, y)] for s, c, y in zip(SAMPLES, LABELS, Y, strict=True)),
]
COLUMNS = [list(column) for column in zip(*ROWS, strict=True)]
PAIR = [[str(x), str(y)] for x, y in zip(X, Y[0], strict=True)]


def saved(rows, separator=",", end="\n", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **dialect).writerows(rows)
    return text.getvalue()


def changed(rows, change):
    return [[change(cell) for cell in row] for row in rows]


def commas(rows):
    return changed(rows, lambda cell: cell.replace(".", ","))


def grouped(rows, group, mark):
    table = str.maketrans(",.", group + mark)
    return changed(rows, lambda c: c if number(c) is None else f"{float(c):,}".translate(table))


def one(text, **options):
    (spectra,) = read_bytes(
        text if isinstance(text, bytes) else text.encode(), "t.csv", ReadOptions(**options)
    )
    return spectra


def with_cell(rows, row, column, text):
    rows = [list(cells) for cells in rows]
    rows[row][column] = text
    return rows


WAYS = {
    "clean": saved,
    "semicolons": lambda rows: saved(rows, ";"),
    "tabs": lambda rows: saved(rows, "\t"),
    "bars": lambda rows: saved(rows, "|"),
    "aligned": lambda rows: saved(rows).replace(",", "   ").replace("\n", "\n  "),
    "space after separator": lambda rows: saved(rows).replace(",", ", "),
    "spaces around separator": lambda rows: saved(rows).replace(",", " , "),
    "decimal commas": lambda rows: saved(commas(rows), ";"),
    "decimal commas and tabs": lambda rows: saved(commas(rows), "\t"),
    "decimal commas and spaces": lambda rows: saved(commas(rows), " "),
    "quoted decimal commas": lambda rows: saved(commas(rows)),
    "decimal commas from the second row": lambda rows: saved(rows[:1] + commas(rows[1:]), ";"),
    "thousands commas": lambda rows: saved(grouped(rows, ",", ".")),
    "thousands points": lambda rows: saved(grouped(rows, ".", ","), ";"),
    "thousands spaces": lambda rows: saved(grouped(rows, "\u202f", ","), ";"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "typographic minus": lambda rows: saved(rows).replace("-", "\u2212"),
    "no leading zero": lambda rows: saved(rows).replace(",0.", ",.").replace("-0.", "-."),
    "crlf": lambda rows: saved(rows, end="\r\n"),
    "cr": lambda rows: saved(rows, end="\r"),
    "doubled cr": lambda rows: saved(rows, end="\r\r\n"),
    "no final newline": lambda rows: saved(rows).rstrip(),
    "trailing separator": lambda rows: saved(rows, end="\n").replace("\n", ",\n"),
    "empty first column": lambda rows: saved([["", *row] for row in rows]),
    "empty column inside": lambda rows: saved([[*row[:-1], "", row[-1]] for row in rows]),
    "empty rows": lambda rows: "\n" + saved(rows, end="\n").replace("\n", "\n,,,\n \n"),
    "title": lambda rows: "Meat trial, 2024; run 3\nOperator:,Ann\nGains,1.5,2.5,4.5\n\n" + saved(rows),
    "padded title": lambda rows: saved([["Meat trial"] + [""] * (len(rows[0]) - 1), *rows]),
    "sep line": lambda rows: "sep=;\n" + saved(rows, ";"),
    "comment inside": lambda rows: saved(rows[:4]) + "# lamp changed\n" + saved(rows[4:]),
    "footer": lambda rows: saved(rows) + "\nSampleScans=32\nCount,6\nCreated at (UTC)=1/2/2024",
    "total row": lambda rows: saved(
        [*rows, ["Total"] + ["" if number(c) is None else "9.5" for c in rows[-1][1:]]]
    ),
    "dos end mark": lambda rows: saved(rows) + "\x1a",
    "utf-8 with mark": lambda rows: saved(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: saved(rows, "\t").encode("utf-16"),
    "utf-16 without mark": lambda rows: saved(rows).encode("utf-16-be"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("rows", [ROWS, COLUMNS, PAIR], ids=["rows", "columns", "pair"])
def test_every_way_of_saving_gives_the_same_spectra(rows, way):
    spectra = one(WAYS[way](rows))
    assert np.array_equal(spectra.x, X)
    assert np.array_equal(spectra.y, Y[:1] if rows is PAIR else Y)
    assert list(spectra.samples) == (["t"] if rows is PAIR else SAMPLES)
    assert rows is PAIR or list(spectra.labels) == LABELS


FRAME = pd.DataFrame(Y, columns=X)
LAYOUTS = {
    "bare matrix": FRAME.to_csv(index=False),
    "pandas index": FRAME.to_csv(),
    "pandas transposed": FRAME.T.to_csv(),
    "index before the axis": FRAME.T.reset_index().to_csv(),
    "no headings": FRAME.T.to_csv(header=False),
    "numbered samples": FRAME.set_axis(range(101, 107)).rename_axis("sample").to_csv(),
    "numbered samples in columns": FRAME.set_axis(range(101, 107)).T.rename_axis("sample").to_csv(),
    "zero in the corner": "0" + FRAME.set_axis(range(1, 7)).to_csv(),
    "R headings in text order": FRAME.add_prefix("X").sort_index(axis=1).to_csv(),
    "R row names": FRAME.add_prefix("X").to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "shuffled headings": FRAME.sample(frac=1, axis=1, random_state=0).to_csv(index=False),
    "descending": FRAME.iloc[:, ::-1].to_csv(),
    "descending in columns": FRAME.iloc[:, ::-1].T.to_csv(),
    "units in headings": FRAME.add_suffix(" cm-1").to_csv(),
    "columns after the spectrum": FRAME.assign(fat=1.5, note='said "ok",\nthen left', pH7=7).to_csv(),
    "joined tables": FRAME[:3].to_csv(index=False) + FRAME[3:].to_csv(index=False),
    "mean column": FRAME.T.assign(Mean=Y.mean(axis=0)).to_csv(),
    "note column": FRAME.T.assign(note="ok").to_csv(),
    "axis last": FRAME.T.assign(Wavenumber=X).to_csv(index=False),
    "axis before each spectrum": saved(np.column_stack([c for y in Y for c in (X, y)]).tolist()),
    "axis in two units": FRAME.T.set_index([X, 1e7 / X]).rename_axis(["cm-1", "nm"]).to_csv(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_spectra(layout):
    parts = read_bytes(LAYOUTS[layout].encode(), "t.csv")
    assert all(np.array_equal(part.x, X) for part in parts)
    assert np.array_equal(np.concatenate([part.y for part in parts]), Y)


def test_an_axis_may_stand_after_its_values_without_a_heading():
    spectra = one(saved(row[::-1] for row in PAIR))
    assert (spectra.x.tolist(), spectra.y.tolist()) == (X.tolist(), Y[:1].tolist())


def test_spectra_side_by_side_keep_their_own_axes():
    rows = [["nm", "Abs", "nm", "Abs"]] + [
        [x, 0.5, x + 1, 0.7] if x > 403 else ["", "", x + 1, 0.7] for x in range(440, 399, -2)
    ]
    first, second = read_bytes(saved(rows).encode(), "t.csv")
    assert (first.x[0], len(first.x), second.x[0], len(second.x)) == (404, 19, 401, 21)
    assert (first.y_unit, second.y[0, 0]) == ("absorbance", 0.7)


@pytest.mark.parametrize(
    ("header", "scale", "x_unit", "y_unit"),
    [
        ("Wavenumber,Absorbance", 1, "cm-1", "absorbance"),
        ("WAVELENGTH (NM),%T", 1, "nm", "percent transmittance"),
        ("Wavelength,Transmittance", 1, None, "transmittance"),
        ("cm⁻¹,Transmittance", 80, "cm-1", "percent transmittance"),
        ("x,y\n[µm],Reflectance (%)", 1, "um", "percent reflectance"),
        ("波长(nm),吸光度", 1, "nm", "absorbance"),
        ("Wellenzahl,log(1/R)", 1, "cm-1", "log(1/R)"),
        ("XLabel,Wavenumber\nYLabel,Absorbance\nA,1\nB,2\nC,3", 1, "cm-1", "absorbance"),
        ("XYUNITS Wavenumber;PercentTransmittance\nDECIMALSYMBOL.", 1, "cm-1", "percent transmittance"),
        ("V1,V2", 1, None, None),
    ],
)
def test_units_come_from_headings(header, scale, x_unit, y_unit):
    spectra = one(f"{header}\n" + saved(zip(X, scale * np.abs(Y[0]).clip(0, 1), strict=True)))
    assert (spectra.x_unit, spectra.y_unit, list(spectra.samples)) == (x_unit, y_unit, ["t"])


def test_an_option_gives_only_the_units_that_the_file_does_not():
    spectra = one("Wavenumber,y\n" + saved(PAIR), x_unit="nm", y_unit="%T")
    assert (spectra.x_unit, spectra.y_unit) == ("cm-1", "percent transmittance")


def test_raw_signals_beside_the_absorbance_are_no_spectra():
    spectra = one("nm,Reference,Absorbance (AU),Sample signal\n" + saved([x, 900, y, 700] for x, y in PAIR))
    assert np.array_equal(spectra.y, Y[:1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252", "gb18030"])
def test_names_keep_their_letters(encoding):
    names = ["Épinard", "Müsli"] if encoding == "cp1252" else ["白菜", "脱脂牛奶"]
    text = saved(ROWS).replace("Pork", names[0]).replace("Beef", names[1])
    assert list(one(text.encode(encoding)).labels[[0, -1]]) == names


def test_another_encoding_can_be_named():
    assert one(saved(ROWS).replace("Pork", "Żurek").encode("cp1250"), encoding="cp1250").labels[0] == "Żurek"


@pytest.mark.parametrize("token", ["", "NaN", "#NaN", "NA", "#N/A", "#DIV/0!", "-1.#IND"])
@pytest.mark.parametrize(("rows", "row", "column", "at"), [(ROWS, 2, 7, (1, 5)), (PAIR, 0, 1, (0, 0))])
def test_a_missing_value_is_nan_in_its_place(rows, row, column, at, token):
    y = one(saved(with_cell(rows, row, column, token))).y
    assert (y.shape[1], np.argwhere(np.isnan(y)).tolist()) == (len(X), [list(at)])


WHOLE = [[str(x), f"{x % 7 + 1},{x}"] for x in range(400, 440, 2)]
SQUARE = pd.DataFrame(np.ones((20, 20)), index=range(500, 540, 2), columns=range(400, 440, 2)).to_csv()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (saved(with_cell(ROWS, 3, 5, "0.5x")), "Row 4, column 6 holds '0.5x'"),
        (saved(with_cell(ROWS, 3, 5, "true")), "Row 4, column 6 holds 'true'"),
        (saved(with_cell(ROWS, 0, 9, "926.35?4")), "heading '926.35"),
        (saved(with_cell(ROWS, 0, 9, "")), "Column 10 has the heading"),
        (saved(with_cell(ROWS, 0, 3, ROWS[0][2])), "899.327 more than once"),
        (saved(with_cell(PAIR, 9, 0, "oops")), "Row 10 has 'oops'"),
        (saved(with_cell(PAIR, 0, 0, "899.3x")), "899.3x"),
        (saved(with_cell(PAIR, 0, 0, "#N/A")), "Row 1 has '#N/A'"),
        (saved(with_cell(PAIR, 0, 0, "")), "Row 1 has ''"),
        (saved(with_cell(PAIR, -1, 0, "ca. 1049.9")), "Row 40 has 'ca. 1049.9'"),
        (saved(with_cell(ROWS, 0, 2, "n/a")), "Column 3 has the heading 'n/a'"),
        (saved(with_cell(PAIR, 0, 1, "0.3x")), "0.3x"),
        (saved(with_cell(PAIR, -1, 0, "1049.9x")), "1049.9x"),
        (saved([*ROWS[:2], ROWS[2][:-1], *ROWS[3:]]), "Row 3 has 41 cells"),
        (saved(ROWS).replace("Pork", "Pork, minced", 1), "Row 2 has 43 cells"),
        (saved(ROWS).replace("p2", '"p2'), "Row 4 opens a quotation"),
        (saved(PAIR).replace(".", ","), "both separators and decimal marks"),
        (saved(ROWS[:1]) + saved(ROWS[1:]).replace(".", ","), "no axis|decimal mark"),
        (saved(WHOLE, "\t"), "“decimal"),
        (SQUARE, "“layout"),
        (saved(row[1:] for row in ROWS[1:]), "no axis"),
        (saved(ROWS[:1]), "no axis"),
        ("Dear Ann,\nthe lamp is broken.\n", "no table of numbers"),
        ("", "empty"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_doubtful_table_gets_a_message_that_names_the_cause(text, cause):
    with pytest.raises(ReadError, match=f"^t.csv: .*({cause})"):
        one(text)


def test_points_in_the_headings_do_not_make_thousands_of_the_values():
    spectra = one("sample;948.0;949.0;950.0\na;1,651;1,652;1,653\nb;1,761;1,762;1,763\n")
    assert spectra.y[0, 0] == 1.651


@pytest.mark.parametrize("count", [1, 2])
def test_a_few_spectra_under_whole_nanometres_are_rows(count):
    spectra = one(saved([["sample", *range(740, 780)], *(["a", *y] for y in Y[:count])]))
    assert np.array_equal(spectra.y, Y[:count])


def test_options_settle_what_is_ambiguous():
    assert one(saved(WHOLE, "\t"), decimal="comma").y[0, 0] == 2.4
    assert one(saved(WHOLE, "\t"), decimal="point").y[0, 0] == 2400
    assert one(SQUARE, layout="rows").x[0] == 400
    assert one(SQUARE, layout="columns").x[0] == 500


@pytest.mark.parametrize(
    ("cells", "x"),
    [
        (["998", "1,000", "1,002"], 998),
        (["998", "1.000", "1.002"], 998),
        (["1.001", "1.002", "1.003"], 1.001),
    ],
)
def test_an_axis_that_could_be_thousands_is_judged_as_a_whole(cells, x):
    assert one(saved([[cell, "0.25"] for cell in cells], "\t")).x[0] == x


@pytest.mark.parametrize("rows", [ROWS, COLUMNS, PAIR], ids=["rows", "columns", "pair"])
def test_a_cut_inside_the_last_row_of_values_is_noticed(rows):
    text = saved(changed(rows, lambda c: c if number(c) is None else f"{float(c):.6f}"))
    last_row = text.rindex("\n", 0, -1) + 1
    for cut in range(last_row + (10 if rows is ROWS else 1), len(text) - 1):
        with pytest.raises(IncompleteFileError):
            one(text[:cut])


def test_the_expected_number_of_points_catches_a_cut_at_a_line_end_or_allows_a_short_range():
    with pytest.raises(IncompleteFileError, match="30 points"):
        one(saved(PAIR[:30]), points=40)
    antaris = "".join(f"{3.99964 + 0.003857 * i:.6f}e+003,5.000000e-001\r\n" for i in range(900))
    with pytest.raises(IncompleteFileError, match="“points: 900”"):
        one(antaris)
    assert len(one(antaris, points=900).x) == 900


@settings(suppress_health_check=list(HealthCheck))
@given(st.lists(st.floats(allow_nan=False), min_size=40, max_size=40), st.sampled_from(["{!r}", "{:+.17E}"]))
def test_any_float_comes_back_exactly(values, style):
    rows = [*ROWS, ["x", "Pork", *map(style.format, values)]]
    assert one(saved(rows)).y[-1].tolist() == values
