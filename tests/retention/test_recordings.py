import os

from specsort.retention import recordings
from specsort.store import archives
from tests.retention.aged import age_everything, apply
from tests.specim.test_live_camera import rig_in


def test_a_recording_leaves_and_comes_back_whole(tmp_path, shelf, monkeypatch):
    def on_disk():
        files = (tmp_path / "data/cameras").glob("*/*/capture/*")
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    with rig_in(tmp_path / "data", service={"archive_folder": shelf}) as rig:
        for _ in range(2):
            rig.do("start")
            rig.run_for(60)
            rig.do("stop")
        http, (drawn_on, plain) = rig.http, (f"/captures/{each['id']}" for each in rig.captures())
        region = {"label": "oat", "points": [[0, 0], [9, 0], [9, 9], [0, 9]]}
        http.post(f"{drawn_on}/regions", json={"regions": [region]}).raise_for_status()
        before, picture = on_disk(), http.get(f"{plain}/preview.png").content
        age_everything(monkeypatch)
        preview = http.post("/retention/preview", json={"recordings_days": 1}).json()["recordings"]
        assert (preview["count"], preview["staying"]) == (1, {"data_set": 1})

        def remove_one(_, files):
            files[0].unlink()
            raise OSError(5, "Cut off")

        with monkeypatch.context() as patch:
            patch.setattr(recordings, "_remove", remove_one)
            assert "Cut off" in apply(http, recordings_days=1)["problem"]
        [file] = shelf.iterdir()
        # What is left stays while its archive cannot be checked, and never replaces it.
        file.rename(away := tmp_path / "away")
        apply(http)
        assert (len(on_disk()), list(shelf.iterdir())) == (len(before) - 1, [])
        assert file.name in http.post(f"{plain}/bring-back").json()["detail"]
        away.rename(file)
        apply(http)
        assert preview["bytes"] == sum(len(before[gone][0]) for gone in before.keys() - on_disk().keys())
        assert (http.get(plain).json()["archive"], http.get(drawn_on).json()["archive"]) == (file.name, None)
        assert file.name in http.get(f"{plain}/preview.png").json()["detail"]

        for _ in range(2):
            http.post(f"{plain}/bring-back").raise_for_status()
        assert apply(http)["moved"] == {}
        assert (on_disk(), http.get(f"{plain}/preview.png").content) == (before, picture)
        age_everything(monkeypatch)
        assert (apply(http)["moved"], list(shelf.iterdir())) == ({"recordings": 1}, [file])

        # A backup can have the tables from before a removal, and the files from during or after it.
        for left in (1, 0):
            for gone in [each for each in before if not each.exists()][:left]:
                gone.parent.mkdir(parents=True)
                gone.write_bytes(before[gone][0])
                os.utime(gone, ns=(before[gone][1],) * 2)
            with rig.api.service.database.write() as connection:
                connection.execute(archives.archived.delete())
                connection.execute(archives.archives.delete())
            assert (apply(http)["moved"], list(shelf.iterdir())) == ({"recordings": 1}, [file])
        http.post(f"{plain}/bring-back").raise_for_status()
        assert on_disk() == before
