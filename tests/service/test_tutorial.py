import re
import runpy
import shlex
import tomllib
from pathlib import Path

from tests.serving import all_results, running, wait_for
from tests.support import run_cli

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")


def blocks(kind):
    return "".join(re.findall(rf"```{kind}\n(.*?)```", TUTORIAL, re.DOTALL))


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("measure.py").write_text(blocks("python"))
    said = []
    for program, *arguments in map(shlex.split, blocks("sh").splitlines()):
        if program == "python":
            runpy.run_path(*arguments)
        else:
            assert run_cli(*arguments) == (3 if arguments[0] == "classify" else 0)
            said.append(" ".join("".join(capsys.readouterr()).split()))
    _, first, evaluation, moving, second = said
    assert "Moved with 12 standards" in moving and re.search(r"After, .* \d+% a label", moving)
    assert "another instrument" in evaluation
    for verdicts in (first, second):
        assert "lot A no residue conforms" in verdicts
        assert re.search(r"lot B no residue does_not_conform [^.]*medium residue", verdicts)
        assert re.search(r"lot C no residue does_not_conform [^.]*unknown to the model", verdicts)

    Path("specsort.toml").write_text(blocks("toml"))
    assert run_cli("doctor") == 0
    with running(tmp_path / "data", **tomllib.loads(blocks("toml"))) as api:
        wait_for(
            lambda: {result["sample"] for result in all_results(api.http)} == {"lot A", "lot B", "lot C"}
        )
