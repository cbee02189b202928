import runpy
from pathlib import Path

import specsort

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current_and_has_every_public_name():
    written = (DOCS / "python.md").read_text("utf-8")
    assert written == runpy.run_path(str(DOCS / "make_python.py"))["page"](), "Run docs/make_python.py"
    assert [
        name for name in specsort.__all__ if f"`{name}" not in written and f"# {name}" not in written
    ] == []
