import io
import zipfile

import pytest

from specsort_drivers.formats import archives
from specsort_drivers.simulators.cary import CarySimulator
from tests.serving import AXIS, all_results, fruit, two_columns

APPLE, PEAR, PLUM = (two_columns(AXIS, y) for y in fruit(1, seed=1).y)


def drop(api, files, **options):
    reply = api.http.post(
        "/models/fruit/files", files=[("file", each) for each in files.items()], data=options
    )
    return reply.raise_for_status().json()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def names(remarks):
    return sorted(remark["file"] for remark in remarks)


@pytest.mark.parametrize("database_url", [None])
def test_a_folder_gives_each_measurement_once_whatever_lies_beside_it(api):
    folder = {"day/a.csv": APPLE, "day/a.txt": APPLE, "day/late/a.csv": PEAR, "day/notes.txt": b"Buy milk."}
    folder |= {"day/.DS_Store": b"\0\0", "day/report.pdf": b"%PDF"}
    outcome = drop(api, folder)
    found = [(result["file"], result["label"]) for result in outcome["results"]]
    assert found == [("day/a.csv", "apple"), ("day/late/a.csv", "pear")]
    assert names(outcome["refused"]) == ["day/notes.txt"]
    assert names(outcome["skipped"]) == ["day/.DS_Store", "day/a.txt", "day/report.pdf"]

    again = drop(api, {"day.zip": zipped(folder | {"__MACOSX/day/._a.csv": b"\0\5"})})
    assert [one["id"] for one in again["results"]] == [one["id"] for one in outcome["results"]]
    assert again["repeats"] == ["day.zip/day/a.csv", "day.zip/day/late/a.csv"]
    api.http.post("/models/fruit/classify", files={"file": ("a.csv", APPLE)})
    [first, _] = all_results(api.http)
    assert api.http.get(f"/spectra/{first['spectrum_id']}/original").content == APPLE
    assert api.http.get(f"/results/{first['id']}/recomputation").json()["source"] == "original"


@pytest.mark.parametrize("database_url", [None])
def test_an_instruments_formats_of_one_scan_count_once(api, tmp_path):
    exports = CarySimulator(tmp_path, seed=5, pause=0).measure("no residue", "leaf")
    outcome = drop(api, {export.name: export.read_bytes() for export in exports})
    assert len(exports) > 1 and len(outcome["results"]) == 1


def test_a_second_drop_with_a_pattern_corrects_the_ids_and_stores_no_spectrum(api):
    files = {"jar-1_a.csv": APPLE, "jar-2_a.csv": PEAR}
    first = drop(api, files)["results"]
    for options in ({"pattern": "{sample}_*"}, {"pattern": "{sample}_*", "decimal": "point"}, {}):
        again = drop(api, files, **options)["results"]
        assert [(one["sample"], one["corrects"]) for one in again] == [
            ("jar-1", first[0]["id"]),
            ("jar-2", first[1]["id"]),
        ]
    stored = all_results(api.http)
    assert (len(stored), len({result["spectrum_id"] for result in stored})) == (4, 2)
    trail = api.http.get("/audit", params={"subject": "jar-1_a"}).json()["entries"]
    assert [entry["actor"] for entry in trail] == [api.http.get("/session").json()["name"]]


@pytest.mark.parametrize("database_url", [None])
def test_a_spectrum_on_another_axis_is_refused_in_words_and_kept(api):
    outcome = drop(api, {"far.csv": two_columns(AXIS + 5000, fruit(1).y[0]), "plum.csv": PLUM})
    assert [result["verdict"] for result in outcome["results"]] == ["bad_scan", "classified"]
    assert outcome["refused"] == [{"file": "far.csv", "reason": outcome["results"][0]["reason"]}]


@pytest.mark.parametrize("database_url", [None])
def test_a_bad_archive_holds_up_no_other_file(api, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100_000)
    bad = {"cut.zip": zipped({"a.csv": APPLE})[:-30], "large.zip": zipped({"a.csv": APPLE * 100})}
    bad |= {"odd.zip": zipped({"a.csv": APPLE}, zipfile.ZIP_BZIP2), "empty.zip": zipped({})}
    outcome = drop(api, bad | {"plum.csv": PLUM})
    assert names(outcome["refused"]) == sorted(bad)
    assert [result["label"] for result in outcome["results"]] == ["plum"]
