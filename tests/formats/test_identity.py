"""Classes and sample ids: from columns, title rows, names and subfolders."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from specsort_drivers.formats import ReadOptions, parse_file_name, read, read_all, read_files, read_labelled
from specsort_drivers.simulators.cary import CarySimulator
from specsort_models.errors import AxisError, DataError, IncompleteFileError
from specsort_models.units import YUnit

X = np.arange(1000.0, 1080, 4)
CLASSES = ["Pork"] * 4 + ["Beef"] * 4
BOTTLES = ["a", "a", "b", "b", "c", "c", "d", "d"]


@pytest.fixture(params=["rows", "columns"])
def table(request, tmp_path):
    def labelled(columns, **options):
        frame = pd.concat(
            [pd.DataFrame(columns), pd.DataFrame(np.random.default_rng(0).random((8, 20)), columns=X)], axis=1
        )
        if request.param == "rows":
            frame.to_csv(tmp_path / "t.csv", index=False)
        else:
            frame.T.to_csv(tmp_path / "t.csv", header=False)
        spectra = read_labelled(tmp_path / "t.csv", ReadOptions(**options))
        return spectra.labels.tolist(), spectra.samples.tolist()

    return labelled


@pytest.mark.parametrize(
    "columns",
    [
        {"sample": BOTTLES, "label": CLASSES},
        {" CLASS ": CLASSES, "Sample_ID": BOTTLES},
        {"样品编号": BOTTLES, "类别": CLASSES},
        {"id": range(8), "sample": BOTTLES, "meat": CLASSES, "operator": ["Ann", "Bo"] * 4},
        {"sample": BOTTLES, "group code": [1] * 4 + [2] * 4, "meat": CLASSES},
        {"id": range(8), "bottle": BOTTLES, "label": CLASSES, "rep": [1, 2] * 4},
        {"name": [f"{bottle}_rep{at % 2}" for at, bottle in enumerate(BOTTLES)], "label": CLASSES},
        {"sample": ["a", "A ", *BOTTLES[2:]], "label": ["pork ", "Pork", "Pork", " PORK", *CLASSES[4:]]},
    ],
)
def test_classes_and_replicates_are_found_without_options(table, columns):
    assert table(columns) == (CLASSES, BOTTLES)


def test_ids_and_classes_that_are_numbers_keep_their_spelling(table):
    ids = ["001", "001", "1.1", "1.1", "1.10", "1.10", "1e3", "1e3"]
    assert table({"sample": ids, "label": [1.0] * 4 + [2.0] * 4}) == (["1"] * 4 + ["2"] * 4, ids)


def test_composed_and_decomposed_accents_are_one_class(table):
    assert set(table({"label": ["Caf\u00e9", "Cafe\u0301"] * 2 + ["Tea"] * 4})[0]) == {"Café", "Tea"}


def test_spectra_without_ids_are_each_their_own_sample(table):
    labels, samples = table({"name": CLASSES})
    assert (labels, len(set(samples))) == (CLASSES, 8)


def test_two_possible_class_columns_need_the_option(table):
    columns = {"sample": BOTTLES, "meat": CLASSES, "farm": ["North", "South"] * 4}
    with pytest.raises(DataError, match=r"“label from: meat” \(Pork, Beef\) or “label from: farm”"):
        table(columns)
    assert table(columns, label_from="MEAT") == (CLASSES, BOTTLES)
    with pytest.raises(DataError, match=r"no column or title row 'kind'.*'meat'"):
        table(columns, label_from="kind")


def test_two_possible_sample_columns_need_the_option(table):
    columns = {"label": CLASSES, "bottle": BOTTLES, "crate": list("ababcdcd")}
    with pytest.raises(DataError, match="“sample from: bottle” or “sample from: crate”"):
        table(columns)
    assert table(columns, sample_from="bottle") == (CLASSES, BOTTLES)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"sample": BOTTLES}, "“label from.*“pattern.*subfolder"),
        ({"sample": BOTTLES, "label": [*CLASSES[:7], ""]}, "no class, the first being 'd'"),
    ],
)
def test_missing_classes_are_reported(table, columns, cause):
    with pytest.raises(DataError, match=cause):
        table(columns)


def test_a_pattern_unpacks_names(table):
    farms = ["North", "South"] * 4
    names = {"name": [f"{CLASSES[at]}-{at // 2 % 2}-{farms[at]}" for at in range(8)]}
    with pytest.raises(DataError, match=r"“pattern: \{label\}-\*” .* or “pattern: \*-\*-\{label\}”"):
        table(names)
    samples = [f"{CLASSES[at]}/{at // 2 % 2}" for at in range(8)]
    assert table(names, pattern="{label}-{sample}-*") == (CLASSES, samples)
    with pytest.raises(DataError, match="'Pork-0-North' does not fit"):
        table(names, pattern="{label}_*")


@pytest.mark.parametrize("pattern", ["*", "{label}{sample}", "{class}_*", "(?P<label>.*)"])
def test_a_malformed_pattern_is_explained(table, pattern):
    with pytest.raises(DataError, match=r"needs \{label\} or \{sample\}"):
        table({"name": BOTTLES}, pattern=pattern)


def test_no_pattern_backtracks_for_long(table):
    with pytest.raises(DataError, match="does not fit"):
        table({"name": ["a" * 250] * 8}, pattern="*a" * 60 + "{label}b")


@pytest.mark.parametrize(
    ("name", "stem", "sample", "time"),
    [
        (r"C:\Results\lot_7_0012.ASP", "lot_7_0012", "lot_7", None),
        ("x/a b_2021-04-28T16-39-43.a2r", "a b_2021-04-28T16-39-43", "a b", "2021-04-28T16:39:43"),
        ("a_2021-13-28T16-39-43.spc", "a_2021-13-28T16-39-43", "a", None),
        ("milk_20180824_131630_a.csv", "milk_20180824_131630", "milk_20180824_131630", None),
        ("1,9-dan.urea.csv", "1,9-dan.urea", "1,9-dan.urea", None),
    ],
)
def test_a_vendor_file_name_gives_stem_sample_and_time(name, stem, sample, time):
    assert parse_file_name(name) == (stem, sample, time and datetime.fromisoformat(time), False)


@pytest.mark.parametrize("name", ["Results 1.HTM", "plot.png", "~$book.xlsx", ".DS_Store", "Thumbs.db"])
def test_reports_and_litter_are_companions(name):
    assert parse_file_name(name).is_companion


def export(path, x=X, level=0.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{at},{level + at / 1e4}\n" for at in x))


def test_subfolders_are_classes_and_microlab_names_give_the_replicates(tmp_path):
    for folder in ("clean", "Sprayed"):
        simulator = CarySimulator(tmp_path / folder, pause=0)
        for sample in ("1", "1", "2"):
            simulator.measure("no residue", sample)
    simulator.folder, simulator.resolution, simulator.y_unit = (
        tmp_path / "sprayed ",
        8,
        YUnit.PERCENT_TRANSMITTANCE,
    )
    simulator.measure("no residue", "3")
    (tmp_path / "notes.txt").write_text("Measured on Monday.")
    (tmp_path / "clean" / "loop").symlink_to(tmp_path)

    spectra = read_labelled(tmp_path)
    assert spectra.samples.tolist() == [f"Sprayed/{n}" for n in "112"] + [f"clean/{n}" for n in "112"] + [
        "Sprayed/3"
    ]
    assert spectra.labels.tolist() == [sample.partition("/")[0] for sample in spectra.samples]
    assert (len(spectra.x), spectra.y_unit, spectra.simulated) == (1798, "absorbance", True)
    assert np.abs(spectra.y[-1] - spectra.y[0]).max() < 0.1
    assert [len(part.x) for part in read_all(tmp_path)] == [1798] * 6 + [900]
    assert len(set(read(tmp_path, pattern="{sample}").samples)) == 7


def test_a_second_level_of_subfolders_is_the_samples(tmp_path):
    for at, name in enumerate(["tea/lot 1/a", "tea/lot 1/b", "tea/lot 2/a", "mate/c"]):
        export(tmp_path / f"{name}.csv", level=at)
    assert read(tmp_path).samples.tolist() == ["c", "lot 1", "lot 1", "lot 2"]


def test_file_names_in_one_folder_give_classes_and_replicates(tmp_path):
    for at in range(8):
        export(tmp_path / f"{CLASSES[at]}_{at // 2}_scan{at % 2}.txt", level=at)
    spectra = read_labelled(tmp_path)
    assert (sorted(spectra.labels), len(set(spectra.samples))) == (sorted(CLASSES), 4)


def test_a_file_that_does_not_belong_in_a_folder_is_named(tmp_path):
    with pytest.raises(DataError, match="holds no spectra"):
        read(tmp_path)
    for name, x in {"a": X, "b": X, "c": X[:10]}.items():
        export(tmp_path / "tea" / f"{name}.csv", x)
    with pytest.raises(AxisError, match=r"tea/c\.csv .* 1000 to 1036, not 1000 to 1076"):
        read(tmp_path)
    (tmp_path / "tea" / "c.csv").write_text("")
    with pytest.raises(IncompleteFileError, match=r"tea/c\.csv: The file is empty"):
        read(tmp_path)


def test_a_name_that_is_not_unicode_gives_text_that_can_be_stored(tmp_path):
    export(tmp_path / "a.csv")
    spectra = read_files([("K\udce4se/\udcff1.csv", (tmp_path / "a.csv").read_bytes())])
    assert (spectra.labels[0], spectra.samples[0]) == ("K?se", "?1")


def test_uploaded_files_are_read_as_their_folder(tmp_path):
    paths = [
        p for name in ("a", "b") for p in CarySimulator(tmp_path / name, pause=0).measure("no residue", "1")
    ]
    files = [(path.relative_to(tmp_path).as_posix(), path.read_bytes()) for path in paths]
    uploaded = read_files([*files, ("a/plot.png", b"\x89PNG")], need_labels=True)
    assert np.array_equal(uploaded.y, read(tmp_path).y)
    assert (uploaded.labels.tolist(), uploaded.samples.tolist()) == (["a", "b"], ["a/1", "b/1"])
