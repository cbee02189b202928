import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy import stats

from specsort.drift import rule
from specsort.review.reclassifying import reclassify
from specsort.store import drift as stored
from tests.drifting import Bench, benched
from tests.edge.pair import BOX_KEY
from tests.serving import running, wait_for


def finding(scores):
    return rule.judge([rule.Lot(str(number), score) for number, score in enumerate(scores)])


def status(scores):
    return finding(scores).status


def usual(count, seed=0, level=0.3):
    return np.random.default_rng(seed).lognormal(math.log(level), 0.4, count).tolist()


def test_the_statistics_are_scipys():
    for seed in range(20):
        first, later = usual(30, seed, 0.5), usual(12, seed + 50, 0.6 + seed / 20)
        peer = stats.mannwhitneyu(
            later, first, alternative="greater", use_continuity=False, method="asymptotic"
        )
        assert rule._rank_sum(first, later) == pytest.approx(stats.norm.isf(peer.pvalue))
        table = [[(unknown := sum(s > 1 for s in each)), len(each) - unknown] for each in (later, first)]
        assert rule._more_unknown(first, later) == (stats.fisher_exact(table, "greater").pvalue < 0.001)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (usual(14), "learning"),
        (usual(15), "steady"),
        (usual(40) + [0.8] * 6, "moved"),
        (usual(40) + [0.05] * 40, "steady"),
        (usual(40) + [99] * 2, "steady"),
        (usual(40) + [0.2, 0.2, 5] * 13, "moved"),
        (usual(40) + [5] * 30 + usual(7, 1), "steady"),
        (usual(11) + usual(69, 1, 2), "moved"),
        (usual(8) + usual(72, 1, 2), "moved"),
        ([5] * 10, "unsuited"),
        ([5] * 20 + usual(20), "steady"),
    ],
)
def test_the_rule(scores, expected):
    assert status(scores) == expected


def test_a_sudden_change_is_dated_from_its_first_lot():
    found = [finding(usual(20, seed) + [5] * 10) for seed in range(200)]
    # A good lot just before the change scores like a raised one about 3 times in 100.
    assert sum((each.since, each.now.lots) == ("20", 10) for each in found) >= 190


def test_steady_lots_seldom_raise_the_alarm():
    assert sum(status(usual(80, seed)) != "steady" for seed in range(200)) <= 1


@pytest.fixture
def bench(tmp_path, fruit_model):
    with benched(tmp_path, fruit_model) as bench:
        yield bench


def test_drift_is_told_everywhere_and_a_new_version_starts_afresh(tmp_path, database_url, fruit_model):
    with benched(tmp_path, fruit_model, database_url=database_url) as bench:
        assert (bench.chart()["status"], bench.chart()["periods"]) == ("learning", [])
        bench.measure(150)
        assert bench.status() == "steady"
        first, *_ = bench.measure(8, ripple=0.01)
        chart = bench.chart()
        assert (chart["status"], chart["since"]) == ("moved", first["created_at"])
        assert (chart["usual"]["lots"], chart["now"]["lots"], chart["now"]["share_unknown"]) == (40, 8, 1)
        assert chart["periods"][0]["score"] < 1 < chart["periods"][-1]["score"]
        metrics = bench.api.http.get(f"{bench.api.url}/metrics").text
        assert 'specsort_instrument_drift{instrument="ftir"} 1.0' in metrics

        bench.activate(bench.train(ripple=0.01))
        bench.measure(3, ripple=0.01)
        assert bench.status() == "learning"
        assert "there are 3." in bench.chart()["message"]
        bench.measure(60, ripple=0.01)
        assert bench.status() == "steady"
        versions = [period["model_version"] for period in bench.chart()["periods"]]
        assert versions == sorted(versions)
        assert set(versions) == {1, 2}

        bench.activate(bench.train(ripple=-0.01))
        bench.measure(12, ripple=0.01)
        assert bench.status() == "unsuited"


def test_one_lot_replicates_and_later_answers_are_not_drift(bench):
    earlier = bench.measure(30)
    for odd in (
        {"ripple": 0.01, "lot": "a close substitute"},
        {"ripple": 0.01, "sample": "measured again and again"},
        {"ripple": 3},
    ):
        bench.measure(60, **odd)
        assert bench.status() == "steady", odd
        bench.measure(5)
    before = bench.chart()
    service = bench.api.service
    reclassify(service.database, earlier, service.models.get("fruit", bench.train(ripple=0.01)), [])
    assert bench.chart() == before


def test_an_old_change_keeps_its_date_and_its_baseline(bench):
    start, hour = datetime(2026, 1, 1, tzinfo=UTC), timedelta(hours=1)
    bench.measure(20, at=start, every=hour)
    bench.measure(100, ripple=0.01, at=start + 20 * hour, every=hour)
    chart = bench.chart()
    assert (chart["status"], chart["usual"]["lots"]) == ("moved", 20)
    assert abs(datetime.fromisoformat(chart["since"]) - (start + 20 * hour)) <= 4 * hour


def test_foreign_material_day_after_day_is_told(bench):
    bench.measure(30, at=datetime(2026, 1, 1, tzinfo=UTC))
    for day in range(2, 8):
        bench.measure(3, ripple=3, at=datetime(2026, 1, day, tzinfo=UTC))
    assert bench.status() == "moved"


def test_long_lots_are_leapt_through(bench, monkeypatch):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    for lot in range(20):
        at = start + timedelta(hours=lot)
        bench.measure(
            300, ripple=0.01 * (lot >= 14), lot=f"lot {lot}", at=at, every=timedelta(minutes=2), together=10
        )
    read, rows = stored.Trail.read, []
    monkeypatch.setattr(stored.Trail, "read", lambda *a, **k: rows.extend(found := read(*a, **k)) or found)
    assert bench.status() == "moved"
    assert len(rows) < 6000
    rows.clear()
    bench.status()
    assert len(rows) == 1


def test_a_chart_of_few_results_holds_each_once(bench):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    results = bench.measure(70, at=start, every=timedelta(days=1))
    results += bench.measure(13, ripple=0.01, at=start + timedelta(70), every=timedelta(days=1))
    periods = bench.chart()["periods"]
    assert sum(period["results"] for period in periods) == 83
    for period in periods:
        own = [each for each in results if period["since"] <= each["created_at"] <= period["until"]]
        assert period["share_unknown"] == np.mean([each["verdict"] == "unknown" for each in own])
        assert period["score"] == pytest.approx(np.median([each["gate_score"] for each in own]))
    assert sum(period["results"] for period in bench.chart(days=9.5)["periods"]) == 10
    for query, code in (("none", 404), ("no/box", 404), ("ftir&days=nan", 422)):
        assert bench.api.http.get(f"/drift/chart?instrument={query}").status_code == code


def test_a_hub_tells_of_its_boxes_drift(tmp_path, fruit_model):
    with (
        running(tmp_path / "hub", box_keys={"box": BOX_KEY}) as hub,
        benched(tmp_path / "box", fruit_model, hub_url=hub.url, hub_key=BOX_KEY) as box,
    ):
        box.measure(20)
        box.measure(8, ripple=0.01)
        remote = Bench(hub, "box/ftir")
        wait_for(lambda: hub.http.get("/drift").json()["instruments"] and remote.status() == "moved")
        wait_for(lambda: remote.chart()["now"] == box.chart()["now"])
