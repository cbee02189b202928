import shutil
import zipfile

import numpy as np
import pytest

from specsort import cli
from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.ingest import Arrival
from specsort.retention import measurements
from specsort.review.reclassifying import unjudged
from specsort.settings import Settings
from specsort.store import outputs, spectra, standards
from tests.lab.bench import open_lab
from tests.retention.aged import BOTH, age_everything, apply, export, original, places, upload
from tests.serving import AXIS, fruit, running, wait_for
from tests.support import run_cli

ARCHIVED, STORED = ("archive", "archive"), ("database", "database")


def carry_away(shelf):
    shelf.rename(away := shelf.with_name("away"))
    shelf.mkdir()
    return away


def test_what_is_archived_reads_as_before_also_once_moved_to_postgres(
    lab, shelf, monkeypatch, postgres, tmp_path
):
    http, old = lab.http, [upload(lab.http, number, f"../{number}: é?.csv") for number in range(3)]
    old += lab.post("/models/fruit/classify", y=fruit().y[:2].tolist())["results"]
    age_everything(monkeypatch)
    young = upload(http, 9)
    routes = ["/exports/spectra.csv", "/exports/results.csv"]
    for one in old[2:4]:
        routes += [f"/spectra/{one['spectrum_id']}{end}" for end in ("", "/original")]
        routes += [f"/results/{one['id']}{end}" for end in ("", "/recomputation", "/explanation")]
    before = [http.get(route).raise_for_status().content for route in routes]
    assert lab.get("/retention")["rule"] == dict.fromkeys([*BOTH, "recordings_days"]) | {"drop": False}

    preview = lab.post("/retention/preview", **BOTH)
    assert (preview["spectra"]["count"], preview["spectra"]["bytes"]) == (5, 5 * 8 * len(AXIS))
    assert preview["originals"]["count"] == 4
    assert not any(shelf.iterdir())
    monkeypatch.setattr(measurements, "_FILE_ITEMS", 3)
    monkeypatch.setattr(measurements, "_SEARCHED_AT_ONCE", 2)
    assert apply(http, **BOTH)["moved"] == {"originals": 4, "spectra": 5}

    assert [places(http, one) for one in (*old, young)] == [ARCHIVED] * 5 + [STORED]
    assert [http.get(route).content for route in routes] == before
    assert upload(http, 0, "../0: é?.csv") == old[0]
    assert apply(http)["moved"] == {}
    listed = lab.get("/archives")["archives"]
    assert sorted(each["name"] for each in listed) == sorted(path.name for path in shelf.iterdir())
    *written, set_ = lab.get("/audit", subject="retention")["entries"]
    assert [entry["details"]["file"] for entry in written] == [each["name"] for each in listed]
    assert (set_["reason"], set_["details"]["spectra_days"]) == ("The disk is small.", 1)

    for file in shelf.iterdir():
        with zipfile.ZipFile(file) as plain:
            plain.extractall(tmp_path / "unpacked")
    assert {path.read_bytes() for path in tmp_path.glob("unpacked/originals/*/*.csv")} == {
        *map(export, range(3))
    }
    values = np.fromfile(tmp_path / f"unpacked/spectra/{old[0]['spectrum_id']}.f64", "<f8")
    assert values.tolist() == fruit().y[0].tolist()

    backup, _ = back_up(lab.service.settings, tmp_path / "backup.zip")
    url = postgres.new_database()
    restore(Settings(data_dir=tmp_path / "moved", database_url=url), backup, "tests", move=True)
    with running(tmp_path / "moved", database_url=url, archive_folder=shelf) as moved:
        assert [moved.http.get(route).content for route in routes] == before
        age_everything(monkeypatch)
        assert apply(moved.http)["moved"] == {"originals": 1, "spectra": 1}
        assert original(moved.http, young).content == export(9)


def test_a_restored_copy_archives_nothing_until_it_is_resumed(lab, shelf, monkeypatch, tmp_path):
    old = upload(lab.http, 1)
    apply(lab.http, **BOTH)
    restore(Settings(data_dir=tmp_path / "copy"), back_up(lab.service.settings, tmp_path)[0], "tests")
    age_everything(monkeypatch)
    with running(tmp_path / "copy", archive_folder=shelf) as copy:
        assert "specsort resume" in apply(copy.http)["problem"] and not any(shelf.iterdir())
        assert run_cli("resume", "--data-dir", tmp_path / "copy") == 0
        copy.service.retention.run_if_due()
        wait_for(lambda: copy.http.get("/retention").json()["problem"] is None)
        assert places(copy.http, old) == ARCHIVED


def test_a_file_that_is_away_or_damaged_is_named(lab, shelf, monkeypatch, capsys, fruit_model):
    http, sample, first = lab.http, lab.measure("apple"), upload(lab.http, 1)
    age_everything(monkeypatch)
    apply(http, **BOTH)
    [originals], [values] = (list(shelf.glob(f"*-{kind}-*")) for kind in ("originals", "spectra"))

    def check(*arguments):
        with pytest.raises(SystemExit) as ended:
            cli.main(["archive", *map(str, arguments)])
        return ended.value.code, "".join(capsys.readouterr())

    assert f"{values.name} is whole: spectra: 2, from" in check(shelf)[1]
    code, listing = check("--list", originals)
    assert (code, listing.count("lot-1.csv")) == (0, 2)

    whole = originals.read_bytes()
    at = whole.index(b"lot-1.csv") + 200
    for damaged in (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], whole[:at], b""):
        originals.write_bytes(damaged)
        assert f"{originals.name} is damaged" in original(http, first).json()["detail"]
        code, said = check(shelf)
        assert code == 1
        assert "damaged" in said
    again = lab.get(f"/results/{first['id']}/recomputation")
    assert (again["same"], again["source"], originals.name in again["note"]) == (True, "stored values", True)
    originals.write_bytes(whole)

    away = carry_away(shelf)
    label = {"spectrum_ids": [first["spectrum_id"]], "label": "apple"}
    for reply in (
        http.get(f"/spectra/{first['spectrum_id']}"),
        http.get(f"/results/{first['id']}/recomputation"),
        http.get("/exports/spectra.csv"),
        http.post("/datasets/fruit/labels", json=label),
    ):
        assert (reply.status_code, f"{values.name} is needed" in reply.text) == (409, True)
    assert values.name in http.get(f"/samples/{sample['id']}/report").raise_for_status().text
    assert lab.get(f"/samples/{sample['id']}")["verdict"] == sample["verdict"]
    assert {each["state"] for each in lab.get("/archives")["archives"]} == {"away"}
    # The same file again, for another model, is judged as it comes.
    lab.service.models.add("other", fruit_model.to_bytes(), "tests")
    judged = upload(http, 1, model="other")
    assert (judged["spectrum_id"], judged["label"]) == (first["spectrum_id"], first["label"])

    (away / values.name).rename(values)
    lab.post("/datasets/fruit/labels", **label)
    values.unlink()
    assert lab.get(f"/spectra/{first['spectrum_id']}")["y"] == fruit(seed=1).y[0].tolist()


def test_what_is_in_use_stays(lab, monkeypatch, database_url):
    http, free, labelled = lab.http, upload(lab.http, 1), upload(lab.http, 2)
    lab.post("/datasets/fruit/labels", spectrum_ids=[labelled["spectrum_id"]], label="apple")
    standard = upload(http, 4)
    with lab.service.database.write() as connection:
        draft = standards.add(connection, "probe", "tests", paired=True)
        standards.link(connection, draft.id, [("tile", standard["spectrum_id"], None)])
    ended = lab.measure("apple", sample="ended")["replicates"][0]
    check = lab.check("pear")["replicates"][0]
    held = lab.scan("apple")
    opened = lab.post("/samples", sample="open", claimed="apple", replicates=2, model="fruit")
    sent = http.post(f"/samples/{opened['id']}/files", files={"file": ("open.csv", export(3))})
    [waiting] = sent.raise_for_status().json()["replicates"]
    age_everything(monkeypatch)

    preview = lab.post("/retention/preview", **BOTH)["spectra"]
    assert preview["staying"] == {"data_set": 1, "standard": 1, "check": 1, "hold": 1, "open_sample": 1}
    assert apply(http, **BOTH)["moved"]["spectra"] == preview["count"] == 2
    assert [places(http, one)[1] for one in (free, ended)] == ["archive"] * 2
    assert [places(http, one)[1] for one in (check, held)] == ["database"] * 2
    assert [places(http, one) for one in (labelled, standard, waiting)] == [STORED] * 3

    lab.check("apple")
    lab.post("/instruments/probe/release", reason="Cleaned.")
    lab.post(f"/samples/{opened['id']}/close")
    assert apply(http)["moved"] == {"originals": 1, "spectra": 2}


def test_what_an_output_has_not_sent_stays(tmp_path, shelf, fruit_model, monkeypatch):
    table = {"kind": "folder", "folder": (share := tmp_path / "share"), "types": ["result"]}
    with open_lab(tmp_path, fruit_model, archive_folder=shelf, outputs={"lims": table}) as lab:
        sent = upload(lab.http, 1)
        wait_for(lambda: outputs.results_sent_through(lab.service.database))
        shutil.rmtree(share)
        unsent = upload(lab.http, 2)
        age_everything(monkeypatch)
        apply(lab.http, **BOTH)
        assert [places(lab.http, one) for one in (sent, unsent)] == [ARCHIVED, STORED]


def test_values_stay_while_an_original_is_made_of_them(lab, monkeypatch):
    content = b"header" + spectra.pack((two := fruit()[:2]).y)
    first, _ = lab.service.ingest(Arrival([two], "fruit", original=content, file_name="two.npy"))
    age_everything(monkeypatch)
    assert lab.post("/retention/preview", spectra_days=1)["spectra"]["staying"] == {"built_on": 2}
    assert apply(lab.http, spectra_days=1)["moved"] == {}
    assert lab.post("/retention/preview", **BOTH)["spectra"]["count"] == 2
    assert apply(lab.http, **BOTH)["moved"] == {"originals": 1, "spectra": 2}
    assert original(lab.http, first).content == content
    [(_, judged_next)] = unjudged(lab.service.database, [first], "fruit", 2)
    assert judged_next.y.tolist() == two.y[:1].tolist()


def test_what_comes_into_use_while_its_file_is_written_stays(lab, monkeypatch):
    first, second = upload(lab.http, 1), upload(lab.http, 2)
    sample = lab.measure("apple", "apple")
    age_everything(monkeypatch)
    copy = measurements._copy_spectra

    def copy_and_use(*arguments):
        copy(*arguments)
        lab.post("/datasets/fruit/labels", spectrum_ids=[first["spectrum_id"]], label="apple")
        lab.post(
            f"/samples/{sample['id']}/replicates/{sample['replicates'][0]['id']}/detach", reason="Dirty."
        )

    monkeypatch.setattr(measurements, "_copy_spectra", copy_and_use)
    assert apply(lab.http, spectra_days=1)["moved"] == {"spectra": 1}
    assert places(lab.http, second) == ("database", "archive")


def test_a_rule_needs_a_manager_a_reason_and_a_folder(lab, shelf, tmp_path):
    good = {**BOTH, "reason": "Room."}
    with lab.client("operator") as operator:
        assert operator.put("/retention", json=good).status_code == 403
    for bad in ({"reason": " "}, {"spectra_days": 0}, {"spectra_days": True}, {"folder": str(tmp_path)}):
        assert lab.http.put("/retention", json=good | bad).status_code == 422
    assert "hub_url" in lab.http.put("/retention", json=good | {"drop": True}).json()["detail"]
    assert lab.http.post("/retention/run").status_code == 409
    shelf.rmdir()
    assert "is not there" in lab.http.put("/retention", json=good).json()["detail"]
    assert "is not there" in lab.post("/retention/preview", **BOTH)["problem"]
    shelf.mkdir()
    upload(lab.http, 1)
    assert apply(lab.http, **BOTH)["moved"] == {}
    apply(lab.http, **BOTH)
    assert len(lab.get("/audit", subject="retention")["entries"]) == 1
