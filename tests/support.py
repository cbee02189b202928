"""What the tests need from outside the checkout."""

import json
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SPECSORT_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))

needs_data = pytest.mark.skipif(
    not DATA.is_dir() and not os.environ.get("CI"),  # CI must have them, so there the tests fail
    reason="real instrument files are absent (they are not ours to ship); set SPECSORT_TEST_DATA",
)


def known_answers():
    return json.loads(Path(__file__).with_name("vectors.json").read_text())


def missing(what):
    """Skip for want of a program or library, except in CI, which must have them all."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def run_cli(*arguments):
    """Run the command line in this process and return its exit code; read its output with `capsys`."""
    from specsort.cli import main

    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code
