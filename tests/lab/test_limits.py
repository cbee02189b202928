"""Limits, known values, and that no reader gives a held value."""

import csv
import io
import re

import pytest

from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.lab.conformance import combine
from specsort.lab.limits import against_limits
from specsort.settings import Settings
from specsort.store import checks
from tests.edge.pair import BOX_KEY, drained
from tests.lab.oils import check, measure, oil_lab
from tests.serving import running


@pytest.fixture
def lab(tmp_path):
    with oil_lab(tmp_path / "data") as opened:
        yield opened


def answer(value, verdict="measured", unit="%"):
    ends = dict.fromkeys(["low", "high"]) if value is None else {"low": value - 1, "high": value + 1}
    amount = {"value": value, **ends, "unit": unit, "in_range": True, "repeatability": 0}
    return {"verdict": verdict, "quantities": {"fat": amount}}


@pytest.mark.parametrize(
    ("replicates", "least", "most", "verdict"),
    [
        ([answer(5)], 4, 6, "conforms"),
        ([answer(5)], None, 6, "conforms"),
        ([answer(5)], 4.1, None, "inconclusive"),
        ([answer(5)], 4.5, 5.5, "inconclusive"),
        ([answer(5)], 6, None, "inconclusive"),
        ([answer(5)], 6.1, None, "does_not_conform"),
        ([answer(5)], None, 0, "does_not_conform"),
        ([answer(-2)], 0, None, "does_not_conform"),
        ([answer(13)], 5, 15, "inconclusive"),
        ([answer(13)], 15, None, "inconclusive"),
        ([answer(-3)], -5, 5, "inconclusive"),
        ([answer(13)], 5, None, "conforms"),
        ([answer(13)], None, 8, "does_not_conform"),
        ([answer(-1)], None, 2, "conforms"),
        ([answer(5)], -5, 15, "conforms"),
        ([answer(2), answer(8)], 3, 7, "inconclusive"),
        ([answer(5), answer(5), answer(None, "bad_scan")], 3, 7, "conforms"),
        ([answer(5), answer(5), answer(None, "unknown")], 3, 7, "inconclusive"),
        ([answer(5), answer(None, "bad_scan")], 3, 7, "inconclusive"),
        ([answer(5, unit="g/l")], 3, 7, "inconclusive"),
        ([{"verdict": "classified"}], 3, 7, "inconclusive"),
    ],
)
def test_the_interval_of_the_mean_decides(replicates, least, most, verdict):
    limits = {"min": least, "max": most, "unit": "%", "trained": [0, 10]}
    assert against_limits(replicates, "fat", limits)[0] == verdict


def test_a_version_without_classes_does_not_count_towards_a_claimed_class():
    fit = {"conformity": {"olive": 0.5}, "min_conformity": {"olive": 0.05}, "membership": {"olive": 1}}
    olive = {"verdict": "classified", "label": "olive", "nearest": "olive", "reason": None, **fit}
    measured = {"verdict": "measured", "label": None, "nearest": None, "reason": None, "membership": {}}
    assert combine([olive, olive, measured], "olive")[0] == "inconclusive"


def test_a_sample_without_a_class_is_judged_printed_and_exported(lab):
    assert measure(lab, "olive 7", max=6)["verdict"] == "does_not_conform"
    assert measure(lab, "olive 5", min=5)["verdict"] == "inconclusive"
    assert measure(lab, "olive 90", min=5)["verdict"] == "inconclusive"
    assert measure(lab, "olive 14", max=13.5)["verdict"] == "inconclusive"  # it reads 13.0 to 13.4
    sample = measure(lab, "olive 5", "olive 5", min=4, max=6)
    fat = sample["quantities"]["fat"]
    assert (sample["verdict"], sample["claimed"], fat["required"]) == ("conforms", None, "4 to 6%")
    assert fat["mean"]["low"] < 5 < fat["mean"]["high"]
    report = lab.http.get(f"/samples/{sample['id']}/report").text
    assert "4 to 6%" in report
    assert f"{fat['mean']['value']:.2f}%" in report
    row = next(csv.DictReader(io.StringIO(lab.http.get("/exports/samples.csv").text)))
    cells = [row[f"quantities.fat{part}"] for part in ("", ".min", ".max", ".unit", ".verdict")]
    assert cells == [repr(fat["mean"]["value"]), "4.0", "6.0", "%", "conforms"]
    assert lab.get(f"/results/{sample['replicates'][0]['id']}/recomputation")["same"]


def test_one_finished_early_does_not_conform_by_its_limits(lab):
    opened = lab.post("/samples", sample="S", instrument="probe", limits={"FAT": {"max": 6}})
    assert lab.replicates(opened, ["olive 5"])["quantities"]["fat"]["verdict"] is None
    closed = lab.post(f"/samples/{opened['id']}/close")
    assert closed["verdict"] == closed["quantities"]["fat"]["verdict"] == "inconclusive"


def test_the_worse_of_class_and_limits_counts(tmp_path):
    with oil_lab(tmp_path, with_classes=True) as lab:
        for scan, verdict in [
            ("olive 5", "conforms"),
            ("olive 7", "does_not_conform"),
            ("rape 5", "does_not_conform"),
        ]:
            assert measure(lab, scan, claimed="olive", max=6)["verdict"] == verdict
        unlimited = lab.measure("olive 7", claimed="olive")
        assert unlimited["verdict"] == "conforms"
        assert unlimited["quantities"]["fat"]["mean"]["value"] == pytest.approx(7, abs=0.3)
        order = {"sample": "S", "instrument": "probe", "limits": {"fat": {"max": 6}}}
        assert "Give the claimed class" in lab.http.post("/samples", json=order).text


def test_limits_that_make_no_sense_are_refused(lab):
    order = {"sample": "S", "instrument": "probe"}
    for given, message in [
        ({}, "give limits for fat"),
        ({"claimed": "olive"}, "none can be claimed"),
        ({"limits": {"salt": {"max": 1}}}, "It has: fat"),
        ({"limits": {"fat": {}}}, "give min, max or both"),
        ({"limits": {"fat": {"min": 2, "max": 1}}}, "less than max"),
        ({"limits": {"fat": {"min": 2}, "Fat": {"max": 3}}}, "twice"),
    ]:
        reply = lab.http.post("/samples", json=order | given)
        assert (reply.status_code, message in reply.text) == (422, True), reply.text
    orders = [order | {"limits": {"fat": {"max": most}}} for most in (6, 6, 7)]
    replies = [lab.http.post("/samples", json=each, headers={"Idempotency-Key": "k"}) for each in orders]
    assert [reply.status_code for reply in replies] == [201, 201, 409]


def test_a_check_off_its_known_value_holds_every_value_until_the_release(lab):
    assert check(lab, "olive 5", "olive 5", value=5)["verdict"] == "conforms"
    assert check(lab, "olive 5.5", value=5, tolerance=1)["verdict"] == "conforms"
    assert check(lab, "olive 5.5", value=5)["verdict"] == "does_not_conform"
    sample = measure(lab, "olive 7", max=8)
    assert sample["verdict"] == "on_hold"
    assert sample["quantities"]["fat"] == {"mean": None, "required": "at most 8%", "verdict": None}
    result = f"/results/{sample['replicates'][0]['id']}"
    readers = [
        result,
        f"{result}/recomputation",
        "/results",
        "/history",
        "/samples",
        f"/samples/{sample['id']}",
    ]
    readers += ["/exports/results.csv", "/exports/samples.csv"]
    report = f"/samples/{sample['id']}/report"
    shown = {
        path: lab.http.get(path).raise_for_status().text
        for path in [*readers, report, f"{result}/explanation"]
    }
    assert lab.scan("olive 7")["quantities"]["fat"]["value"] is None

    check(lab, "olive 5", value=5)
    lab.post("/instruments/probe/release", reason="Cleaned the window")
    value = lab.get(result)["quantities"]["fat"]["value"]
    assert [path for path, text in shown.items() if repr(value)[:10] in text] == []
    assert [path for path in readers if repr(value)[:10] not in lab.http.get(path).text] == []
    assert not re.search(r"\d\.\d+%", shown[report])
    assert f"{value:.2f}%" in lab.http.get(report).text
    chart = lab.get("/checks", instrument="probe")
    assert [point["values"]["fat"] for point in chart["points"]] == pytest.approx([5, 5.5, 5.5, 5], abs=0.15)
    assert 0.2 < chart["quantities"]["fat"]["tolerance"] < 0.45


@pytest.mark.parametrize(
    ("later", "drift"),
    [([5.11], None), ([5.2], "above the usual amount of fat"), ([5.0], "below the usual amount of fat")],
)
def test_a_value_drifts_from_its_usual_one_either_way(lab, later, drift):
    facts = {"sample_id": "0" * 32, "claimed": None, "gate_score": 0.5, "model": "oil", "model_version": 1}
    facts |= {"passed": True, "simulated": False}
    with lab.service.database.write() as connection:
        for known, value in [(9, 9.0), *((5, value) for value in [5.09, 5.11] * 4 + later)]:
            amounts = {
                "known": {"fat": {"value": known, "tolerance": 1, "unit": "%"}},
                "values": {"fat": value},
            }
            checks.add(connection, "probe", "check", "ann", **facts, **amounts)
    chart = lab.get("/checks", instrument="probe")
    assert chart["quantities"]["fat"]["centre"] == pytest.approx(5.1)
    assert drift in chart["drift"] if drift else chart["drift"] is None


def test_values_and_limits_reach_the_hub_and_survive_its_backup(tmp_path):
    def seen(served, instrument):
        samples = served.http.get("/samples").json()["samples"]
        chart = served.http.get("/checks", params={"instrument": instrument}).json()
        kept = ("verdict", "claimed", "limits", "known", "quantities")
        return [[each[name] for name in kept] for each in samples], chart["quantities"]

    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}) as hub:
        with oil_lab(tmp_path / "box", hub_url=hub.url, hub_key=BOX_KEY) as box:
            measure(box, "olive 7", max=6)
            check(box, "olive 7", value=5)
            measure(box, "olive 5", max=6)
            drained(box)
            expected = seen(box, "probe")
        assert [each[0] for each in expected[0]] == ["on_hold", "does_not_conform", "does_not_conform"]
        assert seen(hub, "bench/probe") == expected
        backup, _ = back_up(hub.service.settings, tmp_path / "hub.zip")
    restore(Settings(data_dir=tmp_path / "new"), backup, "ann")
    with running(tmp_path / "new") as restored:
        assert seen(restored, "bench/probe") == expected


def test_a_check_of_the_class_alone_does_not_clear_a_failed_known_value(tmp_path):
    with oil_lab(tmp_path, with_classes=True) as lab:

        def run(scan, **known):
            opened = lab.post("/instruments/probe/checks", claimed="olive", known=known)
            return lab.replicates(opened, [scan])["verdict"], lab.get("/instruments/probe")["hold"]

        assert run("olive 7", fat={"value": 5})[0] == "does_not_conform"
        held = lab.scan("olive 5")
        assert (held["label"], held["nearest"]) == (None, None)
        verdict, hold = run("olive 5")
        assert (verdict, hold["releasable"], hold["unproven"]) == ("conforms", False, ["fat"])
        assert "known fat" in lab.http.post("/instruments/probe/release", json={"reason": "Fine"}).text
        assert run("olive 5", fat={"value": 5})[1]["releasable"]
        lab.post("/instruments/probe/release", reason="Cleaned")
        assert lab.get(f"/results/{held['id']}")["nearest"] == "olive"
