"""A sample's report: one printable page, without scripts."""

from datetime import datetime
from typing import Literal

import jinja2
import numpy as np

from specsort.errors import ArchiveError
from specsort.lab.checks import Check
from specsort.lab.verdict import view
from specsort.store import checks, spectra
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Row, reads
from specsort.store.models import digest
from specsort_models import amounts
from specsort_models.charts import Chart, Style
from specsort_models.results import Amount

_CHART_HEIGHT = 230
# What fits on the page. A camera's scan can bring more.
_MOST_ROWS = 20
_MOST_COLUMNS = 3
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("specsort.lab", "."), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters["moment"] = lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M:%S} UTC"
_TEMPLATES.filters["figure"] = lambda value: "\N{EN DASH}" if value is None else f"{value:.3f}"
_TEMPLATES.filters["words"] = lambda text: text.replace("_", " ")


@reads
def sample_report(connection: Connection, sample_id: str, reader: str) -> str:
    sample = view(connection, sample_id)
    shown = sample.replicates[:_MOST_ROWS]
    used = dict.fromkeys((result["model"], result["model_version"]) for result in sample.replicates)
    holds = {result["hold"]["id"]: result["hold"] for result in sample.replicates if "hold" in result}
    measured_at = shown[0]["created_at"] if shown else sample.created_at
    check = checks.last_before(connection, sample.instrument, measured_at) if sample.instrument else None
    try:
        plot, why_no_plot = _plot([spectra.get(connection, result["spectrum_id"]) for result in shown]), None
    except ArchiveError as error:
        plot, why_no_plot = None, str(error)
    return _TEMPLATES.get_template("report.html").render(
        sample=sample,
        shown=shown,
        columns=sorted(sample.quantities, key=lambda name: not sample.quantities[name].required)[
            :_MOST_COLUMNS
        ],
        written=_written,
        models=[
            {"name": name, "version": n, "sha256": digest(connection, name, n)}
            for name, n in used
            if name and n
        ],
        check=Check.of(check) if check else None,
        holds=list(holds.values()),
        plot=plot,
        why_no_plot=why_no_plot,
        reader=reader,
        now=timestamp(),
    )


def _written(amount: Amount | None, end: Literal["value", "low", "high"] = "value") -> str:
    if not amount or (number := amount[end]) is None:
        return "\N{EN DASH}"
    places = amounts.decimals((amount["high"] or 0) - (amount["value"] or 0))
    return amounts.with_unit(f"{number:z.{places}f}", amount["unit"] if end == "value" else None)


def _plot(rows: list[Row]) -> Chart | None:
    """The replicates that share the first one's units."""
    if not rows:
        return None
    units = rows[0].x_unit, rows[0].y_unit
    curves = [
        (spectra.unpack(row.x), spectra.unpack(row.y)) for row in rows if (row.x_unit, row.y_unit) == units
    ]
    x, y = map(np.concatenate, zip(*curves, strict=True))
    chart = Chart.spectral(np.sort(x), units[0], y, units[1] or "as measured", _CHART_HEIGHT)
    for curve in curves:
        chart.line(*curve, Style.of(0))
    return chart
