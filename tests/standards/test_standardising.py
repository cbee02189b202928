import hashlib
from concurrent.futures import ThreadPoolExecutor

from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.client import Client
from specsort.datasets import Source, add_spectra
from specsort.jobs.executors import JobContext
from specsort.jobs.reclassifying import _reclassify
from specsort.settings import Settings
from specsort.standards.judges import Judges
from specsort.store.history import Filters
from specsort.store.models import Models
from specsort_models.model import loads
from tests.serving import AXIS, CENTRES, KEY, two_columns
from tests.standards.units import SHELF, export, in_beam, on_second, open_units, table


def activate(lab, content):
    version = lab.http.put("/models/fruit", content=content).json()["version"]
    lab.post("/models/fruit/activate", version=version)
    return version


def judged(result):
    return result["label"], result["model"], result["model_version"]


def actions(lab, subject):
    return [entry["action"] for entry in lab.get("/audit", subject=subject)["entries"]][::-1]


def test_an_instrument_is_standardised_and_that_is_undone(tmp_path, fruit_model, database_url, retrained):
    with open_units(tmp_path, fruit_model, database_url=database_url) as lab:
        assert lab.scan("pear")["verdict"] == "unknown"
        route, names = lab.draft()
        assert lab.http.get(f"{route}/effect").status_code == 422
        for name in names:
            lab.post(f"{route}/scans", sample=name)
            if name == names[0]:
                assert lab.http.post(f"{route}/accept", json={"reason": "Too few"}).status_code == 422
                assert (lab.standing()["in_force"], lab.get("/models/fruit")["moved"]) == (None, [])
        effect = lab.get(f"{route}/effect")
        flat = {"file": ("flat.csv", two_columns(AXIS, 0 * AXIS))}
        lab.http.post(f"{route}/files", files=flat, data={"sample": names[0]}).raise_for_status()
        assert lab.get(f"{route}/effect")["standards"] == effect["standards"]
        assert {each["before"]["verdict"] for each in effect["standards"]} == {"unknown"}
        assert [each["after"]["nearest"] for each in effect["standards"]] == [n.split("-")[0] for n in names]
        assert effect["recent"] == {"spectra": 1, "unknown_before": 1, "unknown_after": 0}
        before, after = (max(map(max, effect["curves"][side])) for side in ("before", "after"))
        assert after < before / 5
        assert names[0] in lab.http.get(f"{route}/report").raise_for_status().text
        assert lab.scan("pear")["verdict"] == "unknown"

        with lab.client("operator") as operator:
            assert operator.post(f"{route}/accept", json={"reason": "x"}).status_code == 403
        assert lab.http.post(f"{route}/accept", json={"reason": " "}).status_code == 422
        assert lab.http.post(f"{route}/accept", json={"reason": "x", "sha256": "0"}).status_code == 409
        for _ in range(2):
            lab.post(f"{route}/accept", reason="New lamp", sha256=effect["sha256"])
        result = lab.scan("pear")
        assert judged(result) == ("pear", "fruit", 1001)
        assert judged(lab.scan("pear", on="first")) == ("pear", "fruit", 1)
        assert lab.drop("a.csv", export("pear"))["verdict"] == "unknown"
        content = lab.http.get("/models/fruit/versions/1001").content
        again = lab.get(f"/results/{result['id']}/recomputation")
        assert again["same"]
        assert again["model_sha256"] == effect["sha256"] == hashlib.sha256(content).hexdigest()
        assert loads(content).manifest.transfer.parent == hashlib.sha256(fruit_model.to_bytes()).hexdigest()
        assert lab.http.post("/models/fruit/activate", json={"version": 1001}).status_code == 409

        replica = Judges(lab.service.database, Models(lab.service.database))
        assert activate(lab, retrained) == 2
        with ThreadPoolExecutor(3) as pool:
            elsewhere = pool.submit(replica.get, "second", "fruit")
            assert set(map(judged, pool.map(lab.scan, ["plum"] * 2))) == {("plum", "fruit", 1002)}
            assert elsewhere.result().version == 1002
        lab.post("/models/fruit/rollback")
        assert judged(lab.scan("plum")) == ("plum", "fruit", 1001)
        for _ in range(2):
            lab.post(f"{route}/undo", reason="The old lamp is back")
        assert judged(lab.scan("plum")) == (None, "fruit", 1)
        assert lab.get(f"/results/{result['id']}/recomputation")["same"]
        assert actions(lab, "second") == [
            *("model moved", "instrument standardised", "model moved", "standardisation undone")
        ]


def test_a_version_that_cannot_be_moved_judges_nothing_there(lab, of_other_material, retrained):
    activate(lab, of_other_material)
    activate(lab, retrained)
    lab.standardise()
    # Back to one that was never moved: the version that was withdrawn must not go on.
    lab.post("/models/fruit/rollback")
    result = lab.scan("pear")
    assert (result["verdict"], result["model_version"]) == ("unknown", None)
    assert "could not be moved to second" in result["reason"]
    order = {"sample": "S", "claimed": "pear", "instrument": "second"}
    assert lab.http.post("/samples", json=order).status_code == 409

    lab.post("/models/fruit/activate", version=3)
    activate(lab, of_other_material)
    assert judged(lab.scan("pear")) == ("pear", "fruit", 1001)
    standing = lab.standing()
    assert (standing["active_version"], standing["moved_from"]) == (4, 3)
    assert "Version 3, as it was moved, goes on" in standing["problem"]
    assert lab.get("/instruments/second")["message"] == standing["problem"]
    assert actions(lab, "second").count("model not moved") == 2


def test_undoing_leads_to_the_standards_before(lab):
    earlier = lab.standardise()
    route, names = lab.draft(count=0, source=earlier.rpartition("/")[2])
    [old] = lab.get(route)["standards"][0]["results"]
    lab.http.delete(f"{route}/spectra/{old['spectrum_id']}").raise_for_status()
    lab.post(f"{route}/scans", sample=names[0])
    assert lab.counts(route) == lab.counts(earlier) == dict.fromkeys(names, 1)
    lab.post(f"{route}/accept", reason="Once more")
    assert lab.scan("pear")["model_version"] == 1002
    assert lab.http.post(f"{route}/scans", json={"sample": names[0]}).status_code == 409
    assert lab.http.post(f"{earlier}/undo", json={"reason": "x"}).status_code == 409
    lab.post(f"{route}/undo", reason="No better")
    assert lab.scan("pear")["model_version"] == 1001


def test_a_hold_stays_until_a_check_passes_and_it_is_released(lab):
    def check():
        opened = lab.post("/instruments/second/checks", claimed="apple")
        return lab.post(f"/samples/{opened['id']}/scans")["verdict"]

    assert check() == "does_not_conform"
    lab.standardise(paired=False)
    assert lab.scan("pear")["held"]
    assert check() == "conforms"
    lab.post("/instruments/second/release", reason="Standardised")
    assert lab.scan("pear")["label"] == "pear"


def test_an_upload_that_names_its_instrument_is_judged_as_its_own(lab):
    def classify(instrument, **body):
        return lab.http.post(
            "/models/fruit/classify", params={"instrument": instrument} if instrument else None, **body
        )

    lab.standardise()
    sample = lab.post("/samples", sample="S-1", claimed="pear", instrument="second")
    file = {"files": {"file": ("a.csv", export("plum"))}}
    values = {"json": {"y": on_second(in_beam("plum")).y[0].tolist(), "sample": "S-2"}}
    results = [classify("second", **body).json()["results"][0] for body in (file, file, values)]
    assert {(*judged(each), each["instrument"]) for each in results} == {("plum", "fruit", 1001, "second")}
    assert results[0] == results[1]
    assert lab.get(f"/samples/{sample['id']}")["replicates"] == []
    for other in "", "first":
        assert judged(classify(other, **file).json()["results"][0]) == (None, "fruit", 1)
    assert classify("", **file, data={"lot": "second"}).json()["results"][0]["lot"] == "second"
    with Client(lab.url, KEY) as client:
        assert client.classify("fruit", values["json"]["y"], instrument="second")[0]["label"] == "plum"
    assert classify("secnod", **values).status_code == 404
    assert lab.http.post("/models/fruit/classify?instrument=", **values).status_code == 404
    lab.post(f"/samples/{sample['id']}/cancel", reason="For a check")
    check = lab.post("/instruments/second/checks", claimed="apple")
    lab.post(f"/samples/{check['id']}/scans", simulate="plum")
    assert classify("second", **values).json()["results"][0]["held"]


def test_reclassifying_moves_the_version_too(lab, retrained):
    lost, sound = lab.scan("pear"), lab.scan("plum", on="first")
    lab.standardise()
    later = lab.scan("apple")
    lab.http.put("/models/fruit", content=retrained)
    with ThreadPoolExecutor(1) as pool:
        context = JobContext(lab.service.settings, lambda *_: None, pool, "")
        assert [_reclassify("fruit", 2, Filters(model="fruit"), context)["added"] for _ in range(2)] == [9, 0]
    newest = [lab.get(f"/spectra/{each['spectrum_id']}")["results"][-1] for each in (lost, sound, later)]
    assert list(map(judged, newest)) == [
        ("pear", "fruit", 1002),
        ("plum", "fruit", 2),
        ("apple", "fruit", 1002),
    ]


def test_standards_outlast_a_backup_and_a_new_name(tmp_path, fruit_model, retrained):
    with open_units(tmp_path, fruit_model, dataset=False) as lab:
        route, _ = lab.draft("ftir", count=0)
        for kind, spectra in ("originals", SHELF), ("files", on_second(SHELF)):
            lab.http.post(f"{route}/{kind}", files={"file": ("all.csv", table(spectra))}).raise_for_status()
        assert list(lab.counts(route).values()) == [1] * 10
        lab.post(f"{route}/accept", reason="New lamp")
        back_up(lab.service.settings, tmp_path / "backup.zip")
    (tmp_path / "data").rename(tmp_path / "lost")
    restore(Settings(data_dir=tmp_path / "data"), tmp_path / "backup.zip", "tests")
    with open_units(tmp_path, None, dataset=False, watched="bench") as lab:
        assert lab.service.ingest.judges.get("bench", "fruit").version == 1001
        lab.service.models.install("fruit", retrained, "settings")
        assert lab.service.ingest.judges.get("bench", "fruit").moved_from == 2
        lab.service.models.add("renamed", retrained, "tests")
        assert lab.service.ingest.judges.get("bench", "renamed").moved_from == 1


def test_a_comparison_moves_both_versions_and_stores_neither(lab, retrained, of_other_material):
    lab.standardise()
    for content in retrained, of_other_material:
        lab.http.put("/models/fruit", content=content)
    same, other = (lab.get(f"/models/fruit/versions/{number}/comparison") for number in (2, 3))
    assert set(same["active"]) >= set(CENTRES) <= set(same["candidate"])
    assert other["candidate"] == {"unknown": 6}
    assert len(lab.get("/models/fruit")["moved"]) == 1


def test_only_spectra_that_were_trained_on_stand_for_the_first_instrument(lab):
    ids = add_spectra(lab.service.database, "fruit", [Source([on_second(SHELF)])], "tests").spectrum_ids
    route, _ = lab.draft()
    originals = [each for standard in lab.get(route)["standards"] for each in standard["originals"]]
    assert len(originals) == 6
    assert set(originals).isdisjoint(ids)


def test_the_effect_counts_from_a_drift_and_accepting_ends_its_notice(tmp_path, fruit_model):
    with open_units(tmp_path, fruit_model) as lab:
        for number in range(30):
            seen = in_beam("pear") if number < 20 else on_second(in_beam("pear"))
            body = {"y": seen.y[0].tolist(), "lot": f"L{number}"}
            lab.http.post("/models/fruit/classify?instrument=second", json=body).raise_for_status()
        route, names = lab.draft()
        for name in names:
            lab.post(f"{route}/scans", sample=name)
        assert lab.get(f"{route}/effect")["recent"] == {
            "spectra": 10,
            "unknown_before": 10,
            "unknown_after": 0,
        }
        assert lab.get("/drift/chart", instrument="second")["status"] == "moved"
        lab.post(f"{route}/accept", reason="New lamp")
        assert lab.get("/drift/chart", instrument="second")["status"] == "learning"
        lab.post(f"{route}/undo", reason="Wrong standards")
        assert lab.get("/drift/chart", instrument="second")["status"] == "moved"
