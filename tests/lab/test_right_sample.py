"""A measurement counts for the sample that it is of, once, or waits for a person."""

import csv
import io
import time
import uuid

import pytest

from specsort.demo.nirscan import BENCHES, TeaBench
from specsort.ingest import Arrival
from specsort.lab.names import ExportName, readings
from specsort.store import samples
from specsort.store.columns import timestamp
from specsort_drivers.simulators.nirscan import TeaSimulator
from specsort_models.training import train
from tests.lab.bench import Lab, export, spectrum
from tests.serving import AXIS, running, two_columns, wait_for


def start(lab, sample, replicates=3):
    return lab.post("/samples", sample=sample, claimed="apple", instrument="ftir", replicates=replicates)


def now(lab, sample):
    return lab.get(f"/samples/{sample['id']}")


def files(entries):
    return [entry["file_name"] for entry in entries]


def change(client, sample, result_id, action):
    body = {"reason": "wrong jar"} if action == "detach" else None
    return client.post(f"/samples/{sample['id']}/replicates/{result_id}/{action}", json=body)


def exported(lab, name):
    return list(csv.DictReader(io.StringIO(lab.http.get(f"/exports/{name}.csv").content.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    ("name", "sample", "expected"),
    [
        *((name, "k-9", True) for name in ("K-9", "K-9_2", "K-9_0001", "K-9 (2)", "K-9_20270104_120000")),
        ("K-9 717E45C3-6023-459C-8E82-2E7E290DC5AA", "k-9", True),
        ("K-9_2_2027-01-04T12-00-00", "k-9", True),
        *((name, "k-9", False) for name in ("K-9-B_2", "K-9-2", "K-90", "K-9 2", "K-9.1", "X K-9", "K-9_B")),
        ("2_3", "3", False),
        ("2_3", "2", True),
        ("2_3_1", "2", False),
    ],
)
def test_which_names_stand_for_a_sample(name, sample, expected):
    assert (sample in readings(name)) == expected


def test_which_names_say_nothing():
    nothing = ["last", "Sample [Offline] 717E45C3-6023-459C-8E82-2E7E290DC5AA", "scan_017", "0042", "7"]
    nothing += ["Column 1_20190101_101010", "2027-01-04T12-00-00"]
    something = ["CAB-8", "4711", "2_3", "pork", "sample B", "CAB-8 717E45C3-6023-459C-8E82-2E7E290DC5AA"]
    assert [name for name in nothing + something if ExportName(name, f"{name}.csv").is_stock] == nothing


@pytest.mark.parametrize(
    ("earlier", "sample", "name"),
    [
        ("2", "3", "2_3.csv"),
        (None, "3", "2_3.csv"),
        (None, "3", "4.csv"),
        (None, "CAB-7", "2_0001.csv"),
        (None, "K-9", "K-9-B_2.csv"),
        (None, "Sample 7", "Sample 8.csv"),
        (None, "CAB-7", "CAB-8/scan1.csv"),
        ("K-9_2", "K-9", "K-9_2.csv"),
        ("CAB_2024", "CAB", "CAB_2024.csv"),
    ],
)
def test_an_export_that_may_be_anothers_does_not_count(small_lab, earlier, sample, name):
    if earlier:
        small_lab.measure("apple", sample=earlier)
    opened = start(small_lab, sample, 1)
    (small_lab.folder / name).parent.mkdir(exist_ok=True)
    assert "sample_id" not in small_lab.drop(name, export("apple"))
    assert files(now(small_lab, opened)["skipped"]) == [name]
    small_lab.drop(f"{sample}_1.csv", export("apple"))
    assert now(small_lab, opened)["verdict"] == "conforms"


@pytest.mark.parametrize(
    ("name", "inside", "counts"),
    [
        ("CAB-8_0000.spc", "CAB-8", False),
        ("last.spc", "CAB-8", False),
        ("CAB-7_0000.spc", "CAB-8", False),
        ("CAB-8_0000.spc", "CAB-7", False),
        ("CAB-7_0000.spc", "CAB-7", True),
        ("last.spc", "CAB-7", True),
    ],
)
def test_the_id_inside_a_file_must_agree_with_its_name(small_lab, name, inside, counts):
    start(small_lab, "CAB-7")
    part = spectrum("apple").replace(samples=[inside], metadata=[{"sample_id": inside}])
    arrival = Arrival([part], "fruit", "ftir", file_name=name, written_at=timestamp())
    assert ("sample_id" in small_lab.service.ingest(arrival)[0]) == counts


def test_each_row_of_a_table_goes_by_its_own_id(small_lab):
    opened = start(small_lab, "S-1", 2)
    rows = [["sample", *AXIS], *([name, *spectrum("apple").y[0]] for name in ("S-1", "S-2", "S-1"))]
    small_lab.drop("day.csv", "".join(",".join(map(str, row)) + "\n" for row in rows).encode())
    assert ["sample_id" in result for result in small_lab.get("/results")["results"]] == [True, False, True]
    assert now(small_lab, opened)["verdict"] == "conforms"


@pytest.mark.parametrize("name", [lambda _: f"{uuid.uuid4()}.csv", lambda _: "last.csv", "{:04}.csv".format])
def test_exports_that_name_no_sample_count(small_lab, name):
    for number, sample in enumerate(("S-1", "S-2")):
        opened = start(small_lab, sample, 2)
        small_lab.drop(name(2 * number), export("apple"))
        small_lab.drop(name(2 * number + 1), export("apple"))
        assert now(small_lab, opened)["verdict"] == "conforms"


def test_they_do_not_where_the_instruments_exports_have_names(small_lab):
    start(small_lab, "S-1", 1)
    small_lab.drop("S-1.csv", export("apple"))
    start(small_lab, "S-2", 1)
    assert "sample_id" not in small_lab.drop("spectrum.csv", export("apple"))


@pytest.mark.parametrize(
    ("name", "learnt"),
    [("Messung.csv", True), ("milk{n:03}.csv", True), ("CAB-{sample}_{n}.csv", False)],
)
def test_a_labs_own_fixed_name_or_counter_is_learnt_from_two_samples(small_lab, name, learnt):
    for sample in (1, 2):
        opened = start(small_lab, f"S-{sample}", 2)
        for n in (2 * sample, 2 * sample + 1):
            result = small_lab.drop(name.format(sample=sample, n=n), export("apple"))
            change(small_lab.http, opened, result["id"], "attach").raise_for_status()
    start(small_lab, "S-3")
    assert ("sample_id" in small_lab.drop(name.format(sample=2, n=9), export("apple"))) == learnt


def test_a_slow_clock_loses_no_replicate(small_lab):
    time.sleep(0.3)  # until the folder is watched
    anonymous = start(small_lab, "S-1", 1)
    assert "sample_id" not in small_lab.drop("scan1.csv", export("pear"), age=3600)
    small_lab.drop("scan2.csv", export("apple"), age=20)
    named = start(small_lab, "S-2", 1)
    small_lab.drop("S-2.csv", export("apple"), age=3600)
    assert [now(small_lab, each)["verdict"] for each in (anonymous, named)] == ["conforms"] * 2


def test_a_check_has_an_id_and_a_production_export_does_not_pass_it(small_lab):
    order = {"url": "/instruments/ftir/checks", "json": {"claimed": "apple"}}
    check, again = (small_lab.http.post(**order, headers={"Idempotency-Key": "k"}).json() for _ in range(2))
    assert check == again and check["sample"] == "CHECK-1"
    small_lab.drop("LOT-55.csv", export("apple"))
    assert small_lab.get("/checks", instrument="ftir")["points"] == []
    small_lab.drop("check-1.csv", export("pear"))
    second = small_lab.http.post(**order).json()
    stray = small_lab.drop("standard.csv", export("apple"))
    assert (second["sample"], stray["held"]) == ("CHECK-2", True)
    passed = change(small_lab.http, second, stray["id"], "attach").json()
    assert passed["verdict"] == "conforms" and small_lab.get("/instruments/ftir")["hold"]["releasable"]
    assert change(small_lab.http, second, stray["id"], "detach").status_code == 409


def test_attaching_and_detaching_show_everywhere(lab):
    def seen():
        result = lab.get(f"/results/{stray['id']}")
        assert lab.get("/results")["results"][0] == result
        found = stray["id"] in [each["id"] for each in lab.get("/history", sample="S-1", lot="L")["results"]]
        return result["sample"], result.get("sample_id"), result.get("lot"), found

    opened = lab.post("/samples", sample="S-1", lot="L", claimed="apple", instrument="ftir", replicates=2)
    stray = lab.drop("S1.csv", export("pear"))
    with lab.client("operator") as operator:
        for _ in range(2):
            [replicate] = change(operator, opened, stray["id"], "attach").json()["replicates"]
        assert replicate["attached_by"].startswith("operator") and seen() == ("S-1", opened["id"], "L", True)
        lab.drop("S-1_1.csv", export("apple"))
        assert now(lab, opened)["verdict"] == "inconclusive"
        assert change(operator, opened, stray["id"], "detach").status_code == 403
    for _ in range(2):
        reopened = change(lab.http, opened, stray["id"], "detach").json()
    assert (reopened["state"], files(reopened["detached"])) == ("open", ["S1.csv"])
    assert seen() == ("S1", None, None, False)
    lab.drop("S-1_2.csv", export("apple"))
    assert now(lab, opened)["verdict"] == "conforms"
    assert change(lab.http, opened, stray["id"], "attach").status_code == 409
    assert "by first: wrong jar" in lab.http.get(f"/samples/{opened['id']}/report").text
    actions = [entry["action"] for entry in lab.get("/audit", subject="S-1")["entries"]]
    assert actions == ["replicate detached", "replicate attached"]


def test_a_late_export_is_offered_to_its_own_sample_and_counts_for_one(small_lab):
    late = start(small_lab, "2", 2)
    small_lab.drop("2_1.csv", export("apple"))
    assert small_lab.post(f"/samples/{late['id']}/close")["verdict"] == "inconclusive"
    current = start(small_lab, "3")
    result = small_lab.drop("2_3.csv", export("apple"))
    assert change(small_lab.http, late, result["id"], "attach").json()["verdict"] == "conforms"
    assert not now(small_lab, current)["skipped"][0]["attachable"]
    assert change(small_lab.http, current, result["id"], "attach").status_code == 409
    assert change(small_lab.http, late, result["id"], "detach").json()["state"] == "closed"
    assert files(change(small_lab.http, current, result["id"], "attach").json()["replicates"]) == ["2_3.csv"]


def test_one_measurement_counts_once_in_whatever_file(lab):
    def upload(sample, *contents):
        opened = lab.post("/samples", sample=sample, claimed="apple", model="fruit", replicates=len(contents))
        sent = [("file", (f"{n}.csv", content)) for n, content in enumerate(contents)]
        return lab.http.post(f"/samples/{opened['id']}/files", files=sent)

    y = spectrum("apple").y[0]
    original, resaved = two_columns(AXIS, y), two_columns(AXIS[::-1], y[::-1].round(5))
    assert "came twice" in upload("A", original, resaved).json()["detail"]
    first = upload("A", original).json()
    assert ["a replicate of A" in upload("B", each).text for each in (original, resaved)] == [True, True]
    start(lab, "C", 1)
    assert "sample_id" not in lab.drop("C.csv", resaved)
    lab.post(f"/samples/{first['id']}/cancel", reason="It was B.")
    assert upload("B", original).json()["verdict"] == "conforms"

    lab.drop("C_1.csv", export("apple"))
    lab.post("/instruments/ftir/checks", claimed="apple")
    lab.drop("CHECK-1.csv", export("pear"))
    assert lab.drop("D.csv", held := export("apple"))["held"]
    assert "on hold on ftir" in upload("D", held).json()["detail"]


def test_who_measured_each_replicate_is_shown(small_lab):
    sample = small_lab.measure("apple", replicates=2)
    with small_lab.client("operator") as bob:
        names = ["first", bob.get("/session").json()["name"]]
        sample = bob.post(f"/samples/{sample['id']}/scans").json()
    assert [result["measured_by"] for result in sample["replicates"]] == names
    assert [row["measured_by"] for row in exported(small_lab, "results")] == names[::-1]
    assert exported(small_lab, "samples")[0]["measured_by"] == "; ".join(names)
    assert names[1] in small_lab.http.get(f"/samples/{sample['id']}/report").text


def test_an_operator_cannot_cancel_a_verdict_that_a_manager_set(small_lab, monkeypatch):
    url = f"/samples/{small_lab.measure('pear', replicates=3)['id']}"
    monkeypatch.setattr(samples, "IDLE_LIMIT", -samples.IDLE_LIMIT)
    small_lab.post(f"{url}/override", verdict="does_not_conform", reason="HPLC")
    with small_lab.client("operator") as operator:
        assert operator.post(f"{url}/cancel", json={"reason": "x"}).status_code == 403


def test_one_operators_repeated_scans_do_not_fill_anothers_sample(tmp_path):
    def equip(service):
        model = train(BENCHES[0].training_set(tmp_path), "pca-lda")
        service.models.add(BENCHES[0].model, model.to_bytes(), "tests")
        service.instruments.add(TeaBench(service.host, TeaSimulator(speed=50)))

    with running(tmp_path / "data", equip) as served, (lab := Lab(served, None)).client("operator") as bob:
        opened = lab.post("/samples", sample="S-1", claimed="special", instrument="nirscan", replicates=1)
        bob.put("/instruments/nirscan/interval", json={"seconds": 0.1}).raise_for_status()
        wait_for(lambda: lab.get("/results")["results"])
        assert now(lab, opened)["replicates"] == [] and "operator" in now(lab, opened)["skipped"][0]["reason"]
        lab.http.put("/instruments/nirscan/interval", json={"seconds": 0.1}).raise_for_status()
        [replicate] = wait_for(lambda: now(lab, opened)["replicates"])
        assert replicate["measured_by"] == "first"
