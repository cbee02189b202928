import json
import subprocess
import sys

import pytest

from specsort.cli import main
from tests.formats.examples import FOUR_SPECTRA, ONE_SPECTRUM, X, Y


def inspect(capfd, *arguments):
    with pytest.raises(SystemExit) as exit:
        main(["inspect", *map(str, arguments)])
    return exit.value.code, *capfd.readouterr()


def test_json_lists_each_spectrum_ascending_with_null_for_a_missing_value(tmp_path, capfd):
    (path := tmp_path / "tea.csv").write_text("nm;%T\n904;1,5\n902;#NaN\n900;2,5\n")
    code, out, _ = inspect(capfd, path, "--json")
    (record,) = json.loads(out)
    assert (code, record["x"], record["y"]) == (0, [900, 902, 904], [2.5, None, 1.5])
    assert (record["x_unit"], record["y_unit"], record["sample"]) == ("nm", "percent transmittance", "tea")
    assert record["metadata"]["format"] == "text table"


def test_json_takes_a_table_in_columns_and_the_reading_options(tmp_path, capfd):
    (path := tmp_path / "t.csv").write_bytes(FOUR_SPECTRA["columns"])
    records = json.loads(inspect(capfd, path, "--json", "--x-unit", "nm", "--label-from", "sample")[1])
    assert [(r["x"], r["y"]) for r in records] == [(X.tolist(), y) for y in Y.tolist()]
    assert [(r["x_unit"], r["label"]) for r in records] == [("nm", label) for label in "1234"]


def test_the_summary_shows_users_text_as_text(tmp_path, capfd):
    (path := tmp_path / "t.csv").write_bytes(FOUR_SPECTRA["rows"].replace(b"Pork", b"[red]\x1b[2J"))
    out = inspect(capfd, path)[1]
    assert "4 of 20 points" in out
    assert "[red]\ufffd[2J (2), 牛肉 (2)" in out


def test_a_bad_file_gets_its_message_and_a_failing_status(tmp_path, capfd):
    (path := tmp_path / "a.spc").write_bytes(ONE_SPECTRUM["spc"][:600])
    code, _, err = inspect(capfd, path)
    assert code == 1
    assert "a.spc: It is cut off" in err


def test_reading_an_export_imports_no_heavy_library(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(ONE_SPECTRUM["pair"])
    script = "import sys; from specsort_drivers.formats import read; read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not {"scipy", "sklearn", "numba", "openreadout", "python_calamine", "pydantic"} & set(modules)
