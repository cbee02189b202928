"""The architecture guide's examples, run as it prints them."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import specsort
from specsort_models import catalogue
from tests.serving import AXIS, fruit, running

GUIDE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
NEW = fruit(seed=1)


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL):
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_an_instrument_from_another_package(site, fruit_model):
    declared = tomllib.loads(re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1])
    [(group, points)] = declared["project"]["entry-points"].items()
    (installed := site / "probe-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: probe\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nprobe = {points['probe']}\n")
    (site / "device").write_text(json.dumps({"x": AXIS.tolist(), "y": NEW.y[-1].tolist()}))
    bench = {"kind": "probe", "device": site / "device", "model": "fruit"}
    with running(site / "data", instruments={"b": bench}) as api:
        api.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        [result] = api.http.post("/instruments/b/scans", json={"sample": "s1"}).json()["results"]
    assert (result["sample"], result["instrument"], result["nearest"]) == ("s1", "b", "plum")


def test_a_new_method_trains_freezes_and_loads(site, monkeypatch):
    monkeypatch.setitem(catalogue.METHODS, "RidgeDA", "ridge")
    (site / "r.toml").write_text('steps = [{method = "SNV"}, {method = "RidgeDA", alpha = 0.1}]')
    specsort.train(fruit(), site / "r.toml").save(site / "m.specsort")
    assert list(specsort.load(site / "m.specsort").classify(NEW).nearest) == list(NEW.labels)
