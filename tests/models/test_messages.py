"""Messages from below the doors are shown on screens too."""

import ast
import re
from pathlib import Path

import specsort_models
from specsort_drivers import formats


def test_no_text_names_a_flag_or_a_route():
    files = [file for package in (specsort_models, formats) for file in Path(*package.__path__).rglob("*.py")]
    found = [
        (file.name, node.value)
        for file in files
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and re.search(r"--[a-z]|/api/", str(node.value))
    ]
    assert len(files) > 100
    assert found == []
