import json
import random
import shutil
import tracemalloc
import zipfile
from contextlib import closing

import pytest

from specsort.backup import restoring
from specsort.backup.restoring import check, restore
from specsort.backup.saving import back_up
from specsort.doctor import examine
from specsort.edge import copies, link
from specsort.errors import ConfigError
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store import audit, schema, spectra
from specsort.store.database import Database
from specsort_models.errors import DataError
from tests.edge.pair import BOX_KEY, classify, drained, ids
from tests.ops.stored import files_of, rows_of, without_restores
from tests.serving import all_results, running, wait_for
from tests.support import run_cli


@pytest.fixture(scope="module")
def saved(tmp_path_factory, fruit_model):
    """The backup of a small lab, whose data folder is beside it."""
    folder = tmp_path_factory.mktemp("lab")
    with running(folder / "data") as lab:
        lab.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        classify(lab, 3, "Käse 'n' \"ham\"\t\\N 苹果")
        (folder / "data/cameras/fx").mkdir(parents=True)
        (folder / "data/cameras/fx/WHITEREF.raw").write_bytes(bytes(range(256)))
        (folder / "data/cameras/fx/leer ä.hdr").touch()
        return back_up(lab.service.settings, folder / "lab.zip")[0]


def rewritten(source, target, **changes):
    """A backup whose checksums are right, with some members changed; None drops one."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if content is not None:
                new.writestr(name, content)
    return target


def with_manifest(source, **changes):
    with zipfile.ZipFile(source) as backup:
        return {"manifest.json": json.dumps(json.loads(backup.read("manifest.json")) | changes)}


def test_a_lab_moves_to_postgres_and_back_and_goes_on(saved, tmp_path, postgres):
    original, url = saved.parent / "data", postgres.new_database()
    moved = Settings(data_dir=tmp_path / "moved", database_url=url)
    restore(moved, saved, "ann", move=True)
    assert without_restores(rows_of(None, url)) == rows_of(original)
    with running(moved.data_dir, database_url=url) as lab:
        [new] = classify(lab)
        assert lab.http.get("/results", params={"after": 3}).json()["results"] == [new]
        entry = lab.http.get("/audit").json()["entries"][0]
        assert (entry["action"], entry["actor"], entry["subject"]) == ("backup restored", "ann", "lab.zip")
        expected = all_results(lab.http)
    restore(Settings(data_dir=tmp_path / "back"), back_up(moved, tmp_path)[0], "ann", move=True)
    assert without_restores(rows_of(tmp_path / "back")) == without_restores(rows_of(None, url))
    assert files_of(tmp_path / "back") == files_of(original) != {}
    with running(tmp_path / "back") as lab:
        assert all_results(lab.http) == expected


@pytest.mark.parametrize("move", [True, False])
def test_after_a_move_no_command_uses_the_database_that_was_left(saved, tmp_path, postgres, capsys, move):
    data = shutil.copytree(saved.parent / "data", tmp_path / "data")
    here, there = Settings(data_dir=data), Settings(data_dir=data, database_url=postgres.new_database())
    restore(there, saved, "ann", move=move)
    for command in (["backup", tmp_path], ["keys", "list"], ["doctor"]):
        assert run_cli(*command, "--data-dir", data) == 1
        assert "moved to Postgres" in " ".join("".join(capsys.readouterr()).split())
    back, _ = back_up(there, tmp_path)
    (data / "specsort.db").unlink()
    restore(here, back, "ann", move=move)
    open_database(here).close()
    with pytest.raises(ConfigError, match="moved to SQLite"):
        open_database(there)


def test_a_database_that_is_still_at_work_is_not_moved(saved, tmp_path, postgres):
    data = shutil.copytree(saved.parent / "data", tmp_path / "data")
    there = Settings(data_dir=data, database_url=postgres.new_database())
    with running(data) as lab:
        with pytest.raises(ConfigError, match="Stop the service"):
            restore(there, saved, "ann", move=True)
        classify(lab)
    with pytest.raises(ConfigError, match="Stop the service"):
        restore(there, saved, "ann", move=True)
    restore(there, saved, "ann")  # a trial
    assert Settings(data_dir=data).database == data / "specsort.db"


@pytest.mark.parametrize("move", [["--move"], []])
@pytest.mark.parametrize("damaged", [True, False])
def test_an_obsolete_sqlite_file_stops_no_restore_to_postgres(
    saved, tmp_path, postgres, monkeypatch, capsys, damaged, move
):
    open_database(Settings(data_dir=tmp_path)).close()
    if damaged:
        (tmp_path / "specsort.db").write_bytes(b"junk" * 2000)
    monkeypatch.setenv("SPECSORT_DATABASE_URL", postgres.new_database())
    assert run_cli("restore", saved, "--data-dir", tmp_path, *move) == 0
    assert ("needs the database URL" in capsys.readouterr().out) == bool(damaged or move)
    assert back_up(Settings(data_dir=tmp_path), tmp_path)[1].cursor == 3


def test_a_hub_is_backed_up_by_a_user_who_may_only_read(tmp_path, postgres, fruit_model, caplog):
    url = postgres.new_database(migrated=True)
    with (
        running(tmp_path / "hub", database_url=url, box_keys={"bench": BOX_KEY}) as hub,
        running(tmp_path / "box", hub_url=hub.url, hub_key=BOX_KEY) as box,
    ):
        box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        classify(box)
        drained(box)
    reader = Settings(data_dir=tmp_path / "hub", database_url=f"{url}?options=-crole%3Dpg_read_all_data")
    assert check(back_up(reader, tmp_path)[0]).cursor == 1 and "No box can drop" in caplog.text


def test_a_backup_clears_the_drafts_of_killed_ones_and_no_others(saved, tmp_path):
    settings = Settings(data_dir=saved.parent / "data")
    (tmp_path / ".monday.zip.partial").write_bytes(saved.read_bytes()[:100])
    (tmp_path / ".notes.txt.partial").write_text("Another program's.")

    def meanwhile(done, total, what):
        if what == "Saving results":
            back_up(settings, tmp_path / "quick.zip")
            with pytest.raises(DataError, match="Another backup"):
                back_up(settings, tmp_path / "slow.zip")

    back_up(settings, tmp_path / "slow.zip", progress=meanwhile)
    assert {path.name for path in tmp_path.iterdir()} == {".notes.txt.partial", "quick.zip", "slow.zip"}
    assert check(tmp_path / "slow.zip").cursor == 3


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(api, tmp_path):
    classify(api, 2)
    before = rows_of(api.service.settings.data_dir, url := _url(api))
    backup, manifest = back_up(api.service.settings, tmp_path, progress=lambda *_: classify(api))
    assert manifest.cursor == 2 < len(all_results(api.http))
    restore(Settings(data_dir=tmp_path / "new"), backup, "ann", move=True)
    assert (
        without_restores(rows_of(tmp_path / "new")) == before != rows_of(api.service.settings.data_dir, url)
    )


def _url(served):
    return (secret := served.service.settings.database_url) and secret.get_secret_value()


def test_memory_does_not_grow_with_the_database(tmp_path, database_url, request):
    source = Settings(data_dir=tmp_path / "data", database_url=database_url)
    with closing(open_database(source)) as database, database.write() as connection:
        originals = [{"id": str(n), "created_at": "", "original": bytes(2**19)} for n in range(64)]
        connection.execute(spectra.arrivals.insert(), originals)
    (source.data_dir / "recording.raw").write_bytes(bytes(32 * 2**20))
    url = database_url and request.getfixturevalue("postgres").new_database()
    tracemalloc.start()
    try:
        backup, _ = back_up(source, tmp_path)
        restore(Settings(data_dir=tmp_path / "new", database_url=url), backup, "ann")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert backup.stat().st_size > 64 * 2**20 > 5 * peak


def test_a_wrong_byte_or_a_cut_anywhere_is_refused_or_harmless(saved, tmp_path):
    whole, chance = saved.read_bytes(), random.Random(0)
    with zipfile.ZipFile(saved) as backup:
        members = {name: backup.read(name) for name in backup.namelist()}
        places = [
            *chance.sample(range(len(whole)), 100),
            *chance.sample(range(backup.start_dir, len(whole)), 200),
        ]
    damaged, refused = tmp_path / "damaged.zip", 0
    for at in places:
        damaged.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            with restoring.archive.open_checked(damaged, lambda *_: None) as (backup, _):
                assert {name: backup.read(name) for name in members} == members
        except DataError:
            refused += 1
        damaged.write_bytes(whole[:at])
        with pytest.raises(DataError, match="damaged"):
            restore(Settings(data_dir=tmp_path / "new"), damaged, "ann")
    assert refused > 100 and not (tmp_path / "new").exists()


def test_a_newer_or_incomplete_backup_is_refused(saved, tmp_path):
    for changes, message in (
        ({"specsort-backup": "2"}, r"newer specsort \(format 2\)"),
        (with_manifest(saved, schema="999", release="9.0"), r"newer specsort \(release 9.0"),
        (with_manifest(saved, schema="001"), "does not hold the tables"),
        ({"tables/results/000000": None}, "damaged"),
        (with_manifest(saved, files={"../beside": 0}) | {"files/../beside": "x"}, "outside the data folder"),
    ):
        with pytest.raises(DataError, match=message):
            restore(
                Settings(data_dir=tmp_path / "new"), rewritten(saved, tmp_path / "b.zip", **changes), "ann"
            )
        assert list(tmp_path.iterdir()) == [tmp_path / "b.zip"]


def test_a_target_that_is_in_use_is_left_alone(saved, api):
    settings = api.service.settings
    before = rows_of(settings.data_dir, _url(api))
    with pytest.raises(ConfigError, match="not empty"):
        restore(settings, saved, "ann")
    assert (rows_of(settings.data_dir, _url(api)), files_of(settings.data_dir)) == (before, {})


def test_files_that_are_there_must_be_the_same(saved, tmp_path):
    (white := tmp_path / "cameras/fx/WHITEREF.raw").parent.mkdir(parents=True)
    for content in (bytes(256), bytes(range(255)), bytes(range(256)) + b"!"):
        white.write_bytes(content)
        with pytest.raises(ConfigError, match="differs"):
            restore(Settings(data_dir=tmp_path), saved, "ann")
        assert white.read_bytes() == content
    white.write_bytes(bytes(range(256)))
    assert restore(Settings(data_dir=tmp_path), saved, "ann").cursor == 3


def test_a_restore_that_fails_leaves_nothing_and_can_be_repeated(saved, tmp_path, database_url):
    def interrupt(done, total, what):
        if what == "Restoring results":
            raise KeyboardInterrupt

    settings = Settings(data_dir=tmp_path, database_url=database_url)
    with pytest.raises(KeyboardInterrupt):
        restore(settings, saved, "ann", interrupt)
    assert rows_of(tmp_path, database_url) == {} and not (tmp_path / "cameras").exists()
    restore(settings, saved, "ann")
    assert len(rows_of(tmp_path, database_url)["results"]) == 3


def test_a_backup_that_fails_leaves_no_file(api, tmp_path, monkeypatch):
    def write_until_full(self, name, content):
        if name.startswith("tables/"):
            raise OSError(28, "No space left on device")

    classify(api, 30)
    monkeypatch.setattr("specsort.backup.saving.BLOCK_BYTES", 1)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", write_until_full)
    (folder := tmp_path / "backups").mkdir()
    with pytest.raises(OSError, match="No space"):
        back_up(api.service.settings, folder)
    assert not any(folder.iterdir())


def test_an_older_database_is_saved_as_it_is_and_migrates(tmp_path, database_url):
    old = Settings(data_dir=tmp_path, database_url=database_url)
    with closing(Database(old.database)) as database, database.write() as connection:
        schema.upgrade(connection, "001")
        audit.record(connection, "ann", "key created", "bench")
    before = rows_of(tmp_path, database_url)
    backup, manifest = back_up(old, tmp_path)
    assert manifest.schema == "001" and rows_of(tmp_path, database_url) == before
    restore(Settings(data_dir=tmp_path / "new"), backup, "ann")
    open_database(old).close()
    migrated = rows_of(tmp_path, database_url)
    assert without_restores(rows_of(tmp_path / "new")) == migrated
    assert migrated["audit"] == before["audit"]
    assert migrated["alembic_version"] == [{"version_num": schema.revisions()[0]}]


def test_the_commands(saved, tmp_path, capsys):
    def said(code, *arguments):
        assert run_cli(*arguments) == code
        return "".join(capsys.readouterr())

    data, elsewhere = tmp_path / "data", tmp_path / "disk"
    assert "no database at" in said(1, "backup", tmp_path, "--data-dir", data) and not data.exists()
    assert "has not used" in said(1, "resume", "--data-dir", data) and not data.exists()
    assert "is whole: 3 spectra, 3 results and 2 files" in said(0, "restore", "--check", saved)
    assert "specsort keys confirm" in said(0, "restore", saved, "--data-dir", data)
    assert "no longer paused" in said(0, "resume", "--data-dir", data)
    assert "not paused" in said(0, "resume", "--data-dir", data)
    assert "not a specsort backup" in said(1, "restore", "--check", data / "specsort.db")
    assert "replaces nothing" in said(1, "backup", saved, "--data-dir", data)
    assert "no folder" in said(1, "backup", elsewhere / "b.zip", "--data-dir", data)
    assert "0 files" in said(0, "backup", data / "first.zip", "--data-dir", data, "--no-files")
    assert (data / "first.zip").stat().st_mode & 0o077 == 0
    (data / "cameras").rename(elsewhere)
    (data / "cameras").symlink_to(elsewhere)
    (elsewhere / "loop").symlink_to(data)
    said(0, "backup", data / "second.zip", "--data-dir", data)
    assert list(check(data / "second.zip").files) == ["cameras/fx/WHITEREF.raw", "cameras/fx/leer ä.hdr"]


def test_a_restored_box_and_a_restored_hub_lose_and_double_nothing(tmp_path, fruit_model, monkeypatch):
    for name in ("CHECK_IN_SECONDS", "_IDLE_SECONDS", "_FIRST_PAUSE_SECONDS", "_LONGEST_PAUSE_SECONDS"):
        monkeypatch.setattr(link, name, 0.1)

    def copy_of(served, name):
        restore(
            Settings(data_dir=tmp_path / name),
            back_up(served.service.settings, tmp_path / f"{name}.zip")[0],
            "ann",
        )

    def box_of(hub, name):
        return running(tmp_path / name, hub_url=hub.url, hub_key=BOX_KEY)

    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}) as hub:
        with box_of(hub, "box") as box:
            box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
            classify(box, 2)
            copy_of(box, "new-box")
            classify(box, 3)
            drained(box)
            first = ids(box)
        copy_of(hub, "new-hub")
        with box_of(hub, "new-box") as box:
            later = [result["id"] for result in classify(box, 4)]
            drained(box)
            assert ids(hub) == first + later
    with running(tmp_path / "new-hub", box_keys={"bench": BOX_KEY}) as hub, box_of(hub, "new-box"):
        wait_for(lambda: ids(hub) == first + later)


def test_a_copy_of_a_running_box_forwards_nothing_until_it_is_resumed(tmp_path, fruit_model, monkeypatch):
    for name in ("CHECK_IN_SECONDS", "_IDLE_SECONDS", "_FIRST_PAUSE_SECONDS", "_LONGEST_PAUSE_SECONDS"):
        monkeypatch.setattr(link, name, 0.1)
    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}) as hub:
        linked = {"hub_url": hub.url, "hub_key": BOX_KEY}

        def refusal(copy):
            return wait_for(lambda: (now := copy.service.link.state()).status == "rejected" and now.message)

        with running(tmp_path / "box", **linked) as box:
            box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
            classify(box)
            drained(box)
            restore(Settings(data_dir=tmp_path / "copy"), back_up(box.service.settings, tmp_path)[0], "ann")
            monkeypatch.setattr(copies, "_MISSED_CHECK_INS", 10_000)  # a stalled original is still there
            with running(tmp_path / "copy", **linked) as copy:
                classify(copy)
                assert "specsort resume" in refusal(copy)
        monkeypatch.setattr(copies, "_MISSED_CHECK_INS", 0)
        with running(tmp_path / "copy", **linked) as copy:
            assert refusal(copy) in [finding.text for _, finding in examine(copy.service.settings)]
            assert len(ids(hub)) == 1 and run_cli("resume", "--data-dir", tmp_path / "copy") == 0
            drained(copy)
            assert ids(hub) == ids(copy) and len(ids(hub)) == 2
