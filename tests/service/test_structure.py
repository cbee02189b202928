"""What the architecture page promises, beyond import-linter's contracts."""

import csv
import re
import tomllib
from pathlib import Path

import numpy as np

import specsort
from specsort.records import Result
from tests.ops.test_heavy_work import result_of
from tests.serving import fruit, running

ROOT = Path(__file__).parents[2]


def test_the_diagram_is_the_contract():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    [diagram] = re.findall(
        r"```text\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.DOTALL
    )
    drawn = {}
    for block in diagram.strip().split("\n\n"):
        package, *floors = block.splitlines()
        drawn[package] = [re.split(r"\s{2,}", floor.strip())[0] for floor in floors]
    assert drawn == {each["containers"][0]: each["layers"] for each in contracts if "containers" in each}


def test_no_shell_opens_a_transaction():
    for shell in ("api", "cli", "demo"):
        for file in (ROOT / "service/specsort" / shell).rglob("*.py"):
            assert not re.search(r"database\.(read|write)\(", file.read_text("utf-8")), file


def test_every_field_of_a_result_is_in_the_schema_and_the_export(api):
    [result] = api.http.post("/models/fruit/classify", json={"y": fruit().y[0].tolist()}).json()["results"]
    schema = api.http.get(f"{api.url}/openapi.json").json()["components"]["schemas"]["Result"]
    columns = next(csv.reader(api.http.get("/exports/results.csv").content.decode("utf-8-sig").splitlines()))
    assert set(schema["required"]) <= result.keys() <= schema["properties"].keys()
    assert schema["properties"].keys() == Result.__annotations__.keys() <= {*columns, "hold"}


def test_the_service_chooses_the_recipe_that_python_does(tmp_path):
    many = fruit(per_class=400)
    many = many.replace(samples=[f"{label} {row % 3}" for row, label in enumerate(many.labels)])
    rows = np.column_stack([many.samples, many.labels, many.y])
    table = "\n".join(map(",".join, [["sample", "label", *map(str, many.x)], *rows])).encode()
    with running(tmp_path) as api:
        result_of(api.http, api.http.post("/models/m/train", files={"file": ("pixels.csv", table)}))
        [version] = api.http.get("/models/m").json()["versions"]
    assert version["manifest"]["recipe"]["name"] == specsort.train(many).manifest.recipe["name"] == "pixels"
