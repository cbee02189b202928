"""An instrument that gets another name in the settings."""

import shutil

import pytest

from specsort.errors import ConfigError
from specsort.store import instrument_names
from tests.service.watched import apple
from tests.serving import AXIS, all_results, fruit, running, two_columns, wait_for


@pytest.fixture
def serve(tmp_path, database_url, fruit_model):
    fruit_model.save(file := tmp_path / "m.specsort")

    def serve(**folders):
        instruments = {}
        for name, folder in folders.items():
            (tmp_path / folder).mkdir(exist_ok=True)
            instruments[name] = {
                "kind": "folder",
                "folder": tmp_path / folder,
                "model": "m",
                "settle_seconds": 0.05,
            }
        return running(
            tmp_path / "data", database_url=database_url, models={"m": file}, instruments=instruments
        )

    return serve


def export(api, file, y):
    count = len(all_results(api.http))
    file.write_bytes(two_columns(AXIS, y))
    return wait_for(lambda: all_results(api.http)[count:])[0]


def check(api, name, folder, y):
    opened = api.http.post(f"/instruments/{name}/checks", json={"claimed": "apple"}).raise_for_status().json()
    export(api, folder / f"{opened['sample']}.csv", y)


@pytest.mark.parametrize("change", ["name", "name and folder", "name and release"])
def test_it_keeps_its_files_schedule_hold_and_open_sample(serve, tmp_path, change):
    folder = tmp_path / "in"
    with serve(old="in") as api:
        api.http.put("/instruments/old/check-schedule", json={"every_hours": 8}).raise_for_status()
        check(api, "old", folder, fruit().y[-1])
        new = {"sample": "S-1", "claimed": "apple", "instrument": "old", "replicates": 2}
        sample = api.http.post("/samples", json=new).raise_for_status().json()
        held = export(api, folder / "S-1_0001.csv", apple(0))
        before = api.http.get("/instruments/old").json()
        assert held["held"]
        if change == "name and release":
            with api.service.database.write() as connection:
                connection.execute(instrument_names.names.delete())
    if change == "name and folder":
        folder = shutil.move(folder, tmp_path / "moved")
    with serve(new=folder.name) as api:
        now = api.http.get("/instruments/new").json()
        kept = ("hold", "every_hours", "due_at", "last_check", "open_sample")
        assert [now[name] for name in kept] == [before[name] for name in kept]
        second = export(api, folder / "S-1_0002.csv", apple(1))
        assert (second["instrument"], second["sample_id"], second["held"]) == ("new", sample["id"], True)
        assert len(all_results(api.http)) == 3
        assert api.http.get("/instruments/old").json()["id"] == "new"
        check(api, "new", folder, fruit().y[0])
        assert len(api.http.get("/checks", params={"instrument": "new"}).json()["points"]) == 2
        api.http.post("/instruments/new/release", json={"reason": "cleaned"}).raise_for_status()
        assert not any(result["held"] for result in all_results(api.http))


def test_other_instruments_share_nothing_and_a_former_name_is_not_given_away(serve, tmp_path):
    with serve(a="in") as api:
        check(api, "a", tmp_path / "in", fruit().y[-1])
    with serve(b="in", c="other") as api:
        assert [bool(api.http.get(f"/instruments/{name}").json()["hold"]) for name in "bc"] == [True, False]
    with pytest.raises(ConfigError, match="b used to have this name"), serve(a="third", b="in"):
        pass
    with serve(a="in") as api:
        assert api.http.get("/instruments/a").json()["hold"]
