"""A sample's report: one printable page, without scripts."""

from datetime import datetime
from typing import Any

import jinja2
import numpy as np
import sqlalchemy as sa

from specsort.lab.checks import Check
from specsort.lab.verdict import SampleView
from specsort.store import checks, spectra
from specsort.store.columns import timestamp
from specsort.store.models import versions

_WIDTH, _HEIGHT = 680, 130
_TICK_STEPS = np.array([1, 2, 5, 10])
_MOST_TICKS = 8
# What fits on the page. A camera's scan can bring more.
_MOST_ROWS = 20
_UNIT_NAMES = {"cm-1": "Wavenumber (cm⁻¹)", "nm": "Wavelength (nm)"}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("specsort.lab", "."), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters["moment"] = lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M:%S} UTC"
_TEMPLATES.filters["figure"] = lambda value: "\N{EN DASH}" if value is None else f"{value:.3f}"
_TEMPLATES.filters["words"] = lambda text: text.replace("_", " ")


def sample_report(connection: sa.Connection, sample: SampleView, reader: str) -> str:
    shown = sample.replicates[:_MOST_ROWS]
    used = dict.fromkeys((result["model"], result["model_version"]) for result in sample.replicates)
    models = sa.select(versions.c.name, versions.c.version, versions.c.sha256)
    measured_at = shown[0]["created_at"] if shown else sample.created_at
    check = checks.last_before(connection, sample.instrument, measured_at) if sample.instrument else None
    return _TEMPLATES.get_template("report.html").render(
        sample=sample,
        shown=shown,
        models=[
            connection.execute(models.filter_by(name=name, version=number)).one() for name, number in used
        ],
        check=Check.of(check) if check else None,
        holds=list(
            {
                result["hold"]["id"]: result["hold"] for result in sample.replicates if "hold" in result
            }.values()
        ),
        plot=_plot([spectra.get(connection, result["spectrum_id"]) for result in shown]),
        reader=reader,
        now=timestamp(),
    )


def _plot(rows: list[sa.Row[Any]]) -> dict[str, Any] | None:
    """The replicates that share the first one's units, as points of an SVG."""
    rows = [row for row in rows if (row.x_unit, row.y_unit) == (rows[0].x_unit, rows[0].y_unit)]
    curves = [np.stack([spectra.unpack(row.x), spectra.unpack(row.y)], axis=1) for row in rows]
    curves = [curve[np.isfinite(curve[:, 1])] for curve in curves]
    points = np.concatenate([np.empty((0, 2)), *curves])
    if len(points) < 2 or not (span := np.ptp(points, axis=0)).all():
        return None
    low = points.min(axis=0)
    # Wavenumbers descend, and an SVG's y runs downwards.
    flipped = np.array([rows[0].x_unit == "cm-1", True])

    def place(values: Any) -> Any:
        share = (values - low) / span
        return np.where(flipped, 1 - share, share) * (_WIDTH, _HEIGHT)

    return {
        "width": _WIDTH,
        "height": _HEIGHT,
        "lines": [" ".join(f"{x:.1f},{y:.1f}" for x, y in place(curve)) for curve in curves],
        "x_ticks": [(place(tick)[0], f"{tick:g}") for tick in _ticks(low[0], span[0], _MOST_TICKS)],
        "y_ticks": [(place(tick)[1], f"{tick:g}") for tick in _ticks(low[1], span[1], _MOST_TICKS // 2)],
        "x_title": _UNIT_NAMES.get(rows[0].x_unit, "x (unit not stated)"),
        "y_title": rows[0].y_unit or "as measured",
    }


def _ticks(low: float, span: float, most: int) -> list[float]:
    steps = _TICK_STEPS * 10.0 ** np.floor(np.log10(span / most))
    step = steps[np.argmax(steps >= span / most)]
    return [
        float(step * count)
        for count in range(int(np.ceil(low / step)), int(np.floor((low + span) / step)) + 1)
    ]
