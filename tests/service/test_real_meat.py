"""The main job on real spectra, through real processes."""

import json
import subprocess

import numpy as np
import pytest

import specsort
from tests.serving import KEY, all_results, process, two_columns, wait_for
from tests.support import DATA, needs_data, run_cli

SETTINGS = """
[models]
meat = "meat.specsort"

[instruments.ftir]
kind = "cary630"
folder = "exports"
model = "meat"
settle_seconds = 0.1
"""


def curl(api, body):
    command = ["curl", "-sS", "-H", f"Authorization: Bearer {KEY}", "--json", "@-"]
    url = f"{api.url}/api/v1/models/meat/classify"
    return json.loads(subprocess.check_output([*command, url], input=json.dumps(body).encode()))


@needs_data
def test_meat_by_curl_and_by_folder_survives_a_kill(tmp_path, database_url, capsys):
    meat = specsort.read(DATA / "labelled" / "meat.csv")
    held_out = np.isin(meat.samples, np.unique(meat.samples)[::3])
    new = meat[held_out]
    specsort.train(meat[~held_out], recipe="cabbage").save(tmp_path / "meat.specsort")
    (tmp_path / "specsort.toml").write_text(SETTINGS)
    (tmp_path / "exports").mkdir()
    serve = ("serve", "--config", tmp_path / "specsort.toml", "--port", 0)

    with process(*serve, SPECSORT_DATABASE_URL=database_url or "") as api:
        sent = [curl(api, {"x": new.x.tolist(), "y": y.tolist()})["results"][0] for y in new.y]
        for row, y in enumerate(new.y):
            (tmp_path / "exports" / f"{row:02}.csv").write_bytes(two_columns(new.x, y))
        wait_for(lambda: len(all_results(api.http)) > len(new))  # killed while it takes the files

    with process(*serve, SPECSORT_DATABASE_URL=database_url or "") as api:
        wait_for(lambda: len(all_results(api.http)) >= 2 * len(new))
        stored = all_results(api.http)
        assert stored[: len(new)] == sent
        dropped = sorted(stored[len(new) :], key=lambda result: result["sample"])
        for y, by_curl, by_folder in zip(new.y, sent, dropped, strict=True):
            assert (by_folder["verdict"], by_folder["nearest"]) == (by_curl["verdict"], by_curl["nearest"])
            assert by_folder["membership"] == pytest.approx(by_curl["membership"], abs=1e-9)
            for result in (by_curl, by_folder):
                assert api.http.get(f"/spectra/{result['spectrum_id']}").json()["y"] == y.tolist()
        assert np.mean([result["nearest"] for result in sent] == new.labels) >= 0.93

        oil = specsort.read(DATA / "labelled" / "olive_oil.csv")
        noise = np.random.default_rng(0).normal(new.y.mean(), new.y.std(), len(new.x))
        strangers = [np.ones(len(new.x)), noise, np.interp(new.x, oil.x, oil.y[0]), 0.02 * new.y[0]]
        verdicts = [result["verdict"] for result in curl(api, {"y": np.array(strangers).tolist()})["results"]]
        assert verdicts == ["bad_scan", "unknown", "unknown", "unknown"]

    assert run_cli("classify", tmp_path / "meat.specsort", *sorted(tmp_path.glob("exports/*")), "--json") == 0
    assert [r["nearest"] for r in json.loads(capsys.readouterr().out)] == [r["nearest"] for r in sent]
