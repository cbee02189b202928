import subprocess
import sys

from tests.serving import AXIS, fruit, two_columns
from tests.support import run_cli

Y = fruit(per_class=1, seed=1).y


def test_bad_files_are_named_and_the_rest_classified(tmp_path, fruit_model, capsys):
    fruit_model.save(model := tmp_path / "fruit.specsort")
    files = {"[b]ok.csv": two_columns(AXIS, Y[2]), "far.csv": two_columns(AXIS + 900, Y[0]), "nil.csv": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert run_cli("classify", model, *(tmp_path / name for name in [*files, "absent.csv"])) == 1
    printed = capsys.readouterr()
    assert printed.out.splitlines()[1].split()[:4] == ["[b]ok", "classified", "plum", "plum"]
    far, nil, absent = printed.err.splitlines()
    assert "far.csv" in far and "2700" in far
    assert "nil.csv" in nil and "empty" in nil
    assert "absent.csv" in absent


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "specsort", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_commands_import_only_what_they_need(tmp_path, fruit_model):
    fruit_model.save(tmp_path / "m.specsort")
    (tmp_path / "a.csv").write_bytes(two_columns(AXIS, Y[0]))
    assert not imported_by("--help") & {"numpy", "pydantic", "sqlalchemy"}
    assert not imported_by("classify", tmp_path / "m.specsort", tmp_path / "a.csv") & {"sklearn", "fastapi"}
