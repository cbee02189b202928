import csv
import io

import orjson

from specsort.lab.chart import control_chart
from specsort.review.reclassifying import reclassify
from specsort.store import checks
from tests.lab.bench import export
from tests.serving import wait_for


def held_everywhere(lab, sample):
    """Whether the sample's one result reads as held, by each way to read it."""
    [result] = sample["replicates"]

    def among(results):
        return next(one["held"] for one in results if one["id"] == result["id"])

    def exported(name):
        text = lab.http.get(f"/exports/{name}.csv", params={"sample": sample["sample"]}).content.decode(
            "utf-8-sig"
        )
        return next(csv.DictReader(io.StringIO(text)))["held"] == "True"

    with lab.http.stream("GET", "/events") as stream:
        events = (orjson.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data:"))
        streamed = among(events)
    return {
        streamed,
        lab.get(f"/results/{result['id']}")["held"],
        among(lab.get("/results")["results"]),
        among(lab.get("/history")["results"]),
        among(lab.get(f"/spectra/{result['spectrum_id']}")["results"]),
        lab.get(f"/samples/{sample['id']}")["verdict"] == "on_hold",
        "<strong>On hold" in lab.http.get(f"/samples/{sample['id']}/report").text,
        exported("results"),
        exported("spectra"),
    }


def test_a_failed_check_holds_later_results_until_a_pass_and_a_release(lab):
    before = lab.scan("apple")
    assert lab.check("apple")["verdict"] == "conforms" and not lab.scan("apple")["held"]
    assert lab.check("apple", "pear")["replicates"][-1]["held"] is False
    sample = lab.measure("apple")
    assert held_everywhere(lab, sample) == {True}
    assert (
        lab.post(f"/samples/{sample['id']}/override", verdict="conforms", reason="x")["verdict"] == "on_hold"
    )
    assert not lab.get(f"/results/{before['id']}")["held"]
    assert not lab.drop("other instrument.csv", export("apple"))["held"]

    release = {"url": "/instruments/probe/release", "json": {"reason": "window cleaned"}}
    assert lab.http.post(**release).status_code == 409
    lab.check("apple")
    lab.check("foreign")
    assert lab.http.post(**release).status_code == 409
    lab.check("apple")
    assert lab.scan("apple")["held"] and lab.get("/instruments/probe")["hold"]["releasable"]
    assert lab.http.post(release["url"], json={"reason": ""}).status_code == 422
    assert lab.http.post(**release).json()["hold"] is None
    assert held_everywhere(lab, sample) == {False} and not lab.scan("apple")["held"]
    released = lab.get(f"/results/{sample['replicates'][0]['id']}")["hold"]["released"]
    assert (released["by"], released["reason"]) == ("first", "window cleaned")
    assert lab.get("/audit", limit=1)["entries"][0]["action"] == "hold released"

    lab.check("flat")
    assert lab.scan("apple")["held"] and held_everywhere(lab, sample) == {False}


def schedule(lab, hours):
    return (
        lab.http.put("/instruments/probe/check-schedule", json={"every_hours": hours})
        .raise_for_status()
        .json()
    )


def test_an_overdue_check_holds_and_ending_the_schedule_releases_nothing(lab):
    assert not schedule(lab, 8)["overdue"] and not lab.scan("apple")["held"]
    schedule(lab, 1e-6)
    wait_for(lambda: lab.get("/instruments/probe")["overdue"])
    assert lab.get("/instruments/probe")["hold"] is None
    result = lab.scan("apple")
    assert (result["held"], result["hold"]["cause"]) == (True, "overdue_check")
    schedule(lab, None)
    assert lab.scan("apple")["hold"] == result["hold"]
    lab.check("apple")
    assert lab.post("/instruments/probe/release", reason="checked")["hold"] is None


def test_a_late_check_needs_no_manager_where_nothing_was_measured_meanwhile(small_lab):
    schedule(small_lab, 1e-6)
    wait_for(lambda: small_lab.get("/instruments/probe")["overdue"])
    small_lab.check("apple")
    schedule(small_lab, 8)
    assert not small_lab.scan("apple")["held"]


def test_a_failed_check_cannot_be_dodged(small_lab):
    opened = small_lab.post("/instruments/probe/checks", claimed="apple", replicates=3)
    url = f"/samples/{opened['id']}"
    assert small_lab.http.post(f"{url}/close").status_code == 409
    assert small_lab.replicates(opened, ["pear"])["state"] == "closed"
    assert small_lab.http.post(f"{url}/cancel", json={"reason": "x"}).status_code == 409
    assert (
        small_lab.http.post(f"{url}/override", json={"verdict": "conforms", "reason": "x"}).status_code == 409
    )
    held = small_lab.scan("apple")
    service = small_lab.service
    version = service.models.add("fruit", service.models.content("fruit", 1), "tests")
    [again] = reclassify(service.database, [held], service.models.get("fruit", version))
    assert again["id"] != held["id"] and small_lab.get(f"/results/{again['id']}")["held"]


def test_a_folder_instrument_is_checked_with_its_next_export(small_lab):
    small_lab.post("/instruments/ftir/checks", claimed="plum")
    result = small_lab.drop("CHECK-1.csv", export("pear"))
    [point] = small_lab.get("/checks", instrument="ftir")["points"]
    assert (point["passed"], point["gate_score"]) == (False, result["gate_score"])
    assert small_lab.drop("next.csv", export("pear"))["held"]


def test_the_chart_shows_drift_while_checks_still_pass(small_lab):
    steady = [0.30, 0.34, 0.28, 0.32, 0.30, 0.26, 0.32, 0.28]
    facts = {"sample_id": "x", "claimed": "apple", "passed": True, "model": "fruit", "simulated": False}

    def chart(name, scores, version=1):
        with small_lab.service.database.write() as connection:
            for score in scores:
                checks.add(connection, name, "check", "ann", gate_score=score, model_version=version, **facts)
            return control_chart(connection, name, 100)

    usual = chart("a", [*steady, 0.33, 0.27])
    assert (round(usual.centre, 4), round(usual.warning, 4), usual.drift) == (0.3, 0.3524, None)
    assert chart("a", [0.36]).drift is None and "warning line" in chart("a", [0.3, 0.36]).drift
    assert "three standard deviations" in chart("a", [0.38]).drift
    assert (chart("a", [0.5], version=2).centre, chart("a", []).drift) == (None, None)
    assert "risen" in chart("b", [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]).drift
    assert "centre line" in chart("c", steady + [0.33, 0.32, 0.31] * 3).drift
