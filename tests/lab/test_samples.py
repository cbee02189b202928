import itertools
import statistics
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from specsort.lab.conformance import combine
from specsort.store import samples
from tests.lab.bench import export, open_lab, spectrum
from tests.serving import AXIS, two_columns, wait_for


def test_the_verdict_of_every_mix_of_up_to_three_replicates():
    kinds = {"claimed": "apple", "other": "pear", "unknown": None, "ambiguous": None, "bad_scan": None}
    for mix in (mix for count in (1, 2, 3) for mix in itertools.product(kinds, repeat=count)):
        replicates = [
            {"verdict": "classified" if kinds[kind] else kind, "label": kinds[kind], "membership": {}}
            for kind in mix
        ]
        expected = "inconclusive"
        if set(mix) == {"claimed"}:
            expected = "conforms"
        elif set(mix) <= {"other", "unknown"}:
            expected = "does_not_conform"
        assert combine(replicates, "apple")[0] == expected, mix
    assert combine([], "apple")[0] == "inconclusive"
    assert (
        combine([{"verdict": "classified", "label": "a", "membership": {"a": 1}}], "b")[0] == "inconclusive"
    )


def test_replicates_combine_into_one_verdict_with_their_spread(lab):
    sample = lab.post("/samples", sample=" S-1\r\n", lot="L7", claimed="Apple", instrument="probe")
    assert (sample["sample"], sample["claimed"], sample["verdict"]) == ("S-1", "apple", "pending")
    assert lab.get("/instruments/probe")["open_sample"] == sample["id"]
    assert "sample_id" not in lab.scan("pear", sample="somebody else's")
    sample = lab.replicates(sample, ["apple"] * 3)
    assert (sample["state"], sample["verdict"]) == ("complete", "conforms")
    assert sample["classes"] == ["apple", "pear", "plum"]
    scores = [result["gate_score"] for result in sample["replicates"]]
    spread = {
        "mean": statistics.mean(scores),
        "sd": statistics.stdev(scores),
        "min": min(scores),
        "max": max(scores),
    }
    assert sample["spread"]["gate_score"] == pytest.approx(spread)
    assert lab.http.post(f"/samples/{sample['id']}/scans").status_code == 409
    assert lab.measure("pear", "foreign", sample="S-2")["verdict"] == "does_not_conform"
    assert lab.measure("apple", "flat", sample="S-3", lot="L7")["verdict"] == "inconclusive"
    first = lab.get("/samples", lot="l7", limit=1)
    second = lab.get("/samples", lot="l7", limit=1, before=first["next"])
    assert (first["samples"][0]["sample"], second["samples"], second["next"]) == ("S-3", [sample], None)


def test_a_repeated_request_opens_and_scans_once(lab):
    order = {"sample": "S-1", "claimed": "apple", "instrument": "probe", "replicates": 1}
    opened = [
        lab.http.post("/samples", json=order, headers={"Idempotency-Key": "a"}).json() for _ in range(2)
    ]
    assert opened[0] == opened[1]
    assert (
        lab.http.post("/samples", json=order | {"lot": "x"}, headers={"Idempotency-Key": "a"}).status_code
        == 409
    )
    assert "still open" in lab.http.post("/samples", json=order).json()["detail"]
    url = f"/samples/{opened[0]['id']}/scans"
    scanned = [lab.http.post(url, headers={"Idempotency-Key": "b"}).json() for _ in range(2)]
    assert scanned[0] == scanned[1] and len(lab.get("/results")["results"]) == 1


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"claimed": "aple"}, 422, "apple, pear, plum"),
        ({"sample": "  "}, 422, "sample"),
        ({"model": "fruit"}, 422, "either"),
        ({"instrument": "nobody"}, 404, "no instrument"),
    ],
)
def test_a_wrong_order_is_refused(small_lab, change, status, words):
    order = {"sample": "S-1", "claimed": "apple", "instrument": "probe"}
    reply = small_lab.http.post("/samples", json=order | change)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True)


def test_closing_overriding_and_cancelling_leave_a_trail(lab):
    sample = lab.measure("pear", replicates=3)
    url = f"/samples/{sample['id']}"
    assert lab.http.post(f"{url}/override", json={"verdict": "conforms", "reason": "x"}).status_code == 409
    closed = lab.post(f"{url}/close")
    assert closed["verdict"] == "does_not_conform" and "early, with 1 of 3" in closed["reason"]
    assert lab.http.post(f"{url}/override", json={"verdict": "conforms", "reason": " "}).status_code == 422
    overridden = lab.post(f"{url}/override", verdict="conforms", reason="HPLC agrees")
    assert (overridden["verdict"], overridden["measured"]) == ("conforms", "does_not_conform")
    with lab.client("operator") as operator:
        assert operator.post(f"{url}/cancel", json={"reason": "I dislike it"}).status_code == 403
    assert lab.post(f"{url}/cancel", reason="wrong jar")["verdict"] == "cancelled"
    assert [(e["actor"], e["action"], e["reason"]) for e in lab.get("/audit", subject="S-1")["entries"]] == [
        ("first", "sample cancelled", "wrong jar"),
        ("first", "verdict overridden", "HPLC agrees"),
        ("first", "sample closed early", None),
    ]


def test_a_forgotten_sample_takes_nothing_and_does_not_conform_by_itself(small_lab, monkeypatch):
    sample = small_lab.measure("apple", replicates=2)
    monkeypatch.setattr(samples, "IDLE_LIMIT", timedelta())
    assert "sample_id" not in small_lab.scan("pear")
    sample = small_lab.get(f"/samples/{sample['id']}")
    assert (sample["state"], sample["verdict"], len(sample["replicates"])) == ("expired", "inconclusive", 1)


def test_a_sample_takes_only_its_own_exports(lab):
    lab.measure("pear", sample="earlier")
    previous = lab.post("/samples", sample="S-8", claimed="pear", instrument="ftir")
    lab.post(f"/samples/{previous['id']}/close")
    sample = lab.post("/samples", sample="S-9", lot="L1", claimed="apple", instrument="ftir", replicates=2)
    table = "\n".join(",".join(map(str, y)) for y in [AXIS, *(spectrum("plum").y[0] for _ in range(3))])
    strays = {
        "before the sample was opened": ("old.csv", export("pear"), 3600),
        "does not name S-9": ("earlier.csv", export("pear")),
        "not name S-9": ("s-8_3.csv", export("pear")),
        "holds 3 spectra": ("S-9_9.csv", table.encode()),
        "No model could judge it": ("short.txt", two_columns(AXIS + 2000, spectrum("pear").y[0])),
    }
    assert not any("sample_id" in lab.drop(*stray) for stray in strays.values())
    lab.drop("S-9.csv", export("apple"))
    second = lab.drop("S-9_2.csv", export("apple"), age=-3600)
    assert (second["sample"], second["lot"]) == ("S-9", "L1")
    assert lab.get(f"/spectra/{second['spectrum_id']}")["sample"] == "S-9"
    assert lab.drop("next.csv", export("pear"))["sample"] == "next"
    sample = lab.get(f"/samples/{sample['id']}")
    assert sample["verdict"] == "conforms"
    assert [result["file_name"] for result in sample["replicates"]] == ["S-9.csv", "S-9_2.csv"]
    reasons = {skipped["file_name"]: skipped["reason"] for skipped in sample["skipped"]}
    assert all(words in reasons[stray[0]] for words, stray in strays.items())


def test_another_operators_scan_attaches_only_with_the_samples_id(small_lab):
    sample = small_lab.measure("apple", replicates=2)
    with small_lab.client("operator") as bob:
        [stray] = bob.post("/instruments/probe/scans", json={"simulate": "pear"}).json()["results"]
        sample = bob.post(f"/samples/{sample['id']}/scans").json()
    assert (stray["sample"], sample["verdict"]) == (None, "conforms")
    assert [each["result_id"] for each in sample["skipped"]] == [stray["id"]]


def test_two_replicas_keep_one_record(tmp_path, postgres, fruit_model):
    url = postgres.new_database()
    (tmp_path / "b").mkdir()
    with (
        open_lab(tmp_path, fruit_model, database_url=url) as a,
        open_lab(tmp_path / "b", fruit_model, database_url=url) as b,
        ThreadPoolExecutor(6) as pool,
    ):
        order = {"sample": "S-1", "claimed": "apple", "instrument": "probe"}
        opened = list(pool.map(lambda lab: lab.http.post("/samples", json=order), [a, b] * 3))
        assert sorted(reply.status_code for reply in opened) == [201] + [409] * 5
        [sample] = b.get("/samples")["samples"]
        # The first replica drives the instrument.
        list(pool.map(a.http.post, [f"/samples/{sample['id']}/scans"] * 6))
        sample = b.get(f"/samples/{sample['id']}")
        assert (len(sample["replicates"]), sample["verdict"]) == (3, "conforms")

        a.check("pear")
        held = a.scan("apple")
        assert b.get(f"/results/{held['id']}")["held"]
        a.replicates(b.post("/instruments/probe/checks", claimed="apple"), ["apple"])
        b.post("/instruments/probe/release", reason="cleaned")
        assert not a.get(f"/results/{held['id']}")["held"] and not a.scan("apple")["held"]


def test_an_open_sample_survives_a_restart(tmp_path, database_url, fruit_model):
    with open_lab(tmp_path, fruit_model, database_url=database_url) as lab:
        sample = lab.post("/samples", sample="S-1", claimed="apple", instrument="ftir", replicates=2)
        lab.drop("scan1.csv", export("apple"))
    lab.write("scan2.csv", export("apple"))
    with open_lab(tmp_path, fruit_model, database_url=database_url) as lab:
        wait_for(lambda: lab.get(f"/samples/{sample['id']}")["verdict"] == "conforms")


def test_uploads_are_replicates_and_a_file_counts_once(lab):
    sample = lab.post("/samples", sample="S-1", claimed="pear", model="fruit", replicates=2)
    url, files = f"/samples/{sample['id']}/files", [("file", (f"{n}.csv", export("pear"))) for n in range(3)]
    assert lab.http.post(url, files=files).status_code == 409
    assert lab.get("/results")["results"] == []
    assert len(lab.http.post(url, files=files[:1] * 2).json()["replicates"]) == 1
    assert lab.http.post(url, files=files[:2]).json()["verdict"] == "conforms"
