"""The report of a transfer: the standards' spectra and answers, before and after."""

from typing import Any

import numpy as np

from specsort_models.amounts import written
from specsort_models.charts import Chart, Style
from specsort_models.errors import AxisError, DataError
from specsort_models.model import Model
from specsort_models.report.pages import TEMPLATES
from specsort_models.results import Answer
from specsort_models.spectra import Spectra, as_spectra
from specsort_models.transfer.standards import grouped, names_of
from specsort_models.units import Floats

_MOST_LINES = 30


def transfer_report(model: Model, moved: Model, standards: Spectra, original: Spectra | None = None) -> str:
    """`moved` is `model.transfer(standards, original)`."""
    if moved.manifest.transfer is None:
        raise DataError("This model was not moved.")
    new, first = as_spectra(standards), None if original is None else as_spectra(original)
    names, partners = names_of(new, first)
    aligned, then = moved.align(new), moved.classify(new)
    used = np.isin(names, moved.manifest.transfer.standards) & (then.verdict != "bad_scan")
    before, after = aligned[used][:, moved.frozen.kept], moved.frozen.in_use(aligned[used])
    try:
        now = list(map(_said, model.classify(new).records()))
    except AxisError:
        now = ["refused: another axis"] * len(new)
    if first is None:
        wanted = [_known(new, row) for row in range(len(new))]
        curves = {"As measured": before, "Standardised": after}
        charts = [_chart(moved, curves, str(moved.y_unit or "signal"))]
    else:
        said = dict(zip(partners, map(_said, model.classify(first).records()), strict=True))
        wanted, theirs = [said.get(name, "") for name in names], model.frozen.in_use(model.align(first))
        target = grouped(partners, theirs, limit=None).means_of(np.array(names)[used])
        curves = {"As measured": before, "Standardised": after, "First instrument": target}
        gaps = {"As measured": before - target, "Standardised": after - target}
        charts = [
            _chart(moved, curves, str(moved.y_unit or "signal")),
            _chart(moved, gaps, "Less the first instrument"),
        ]
    rows = zip(names, used, wanted, now, map(_said, then.records()), strict=True)
    margins = {
        old.name: (old.interval.margins.mean(), wide.interval.margins.mean())
        for old, wide in zip(model.frozen.quantities, moved.frozen.quantities, strict=True)
    }
    page = TEMPLATES.get_template("transfer.html")
    return page.render(
        model=moved, transfer=moved.manifest.transfer, charts=charts, rows=rows, margins=margins
    )


def _chart(model: Model, curves: dict[str, Floats], title: str) -> dict[str, Any]:
    whole = np.full((len(curves), min(len(curves["As measured"]), _MOST_LINES), len(model.x)), np.nan)
    whole[..., model.frozen.kept] = [y[:_MOST_LINES] for y in curves.values()]
    chart = Chart.spectral(model.x, model.x_unit, whole, title)
    for number, lines in enumerate(whole):
        for line in lines:
            chart.line(model.x, line, Style.of(number))
    return {"chart": chart, "legend": list(curves), "title": title}


def _said(answer: Answer) -> str:
    amounts = [
        f"{name} {written(each)}"
        for name, each in answer.get("quantities", {}).items()
        if each["value"] is not None
    ]
    verdict = answer["label"] or answer["verdict"].replace("_", " ")
    if answer["verdict"] == "ambiguous":
        verdict += f", nearest {answer['nearest']}"
    return "; ".join([verdict] * (answer["verdict"] != "measured") + amounts)


def _known(spectra: Spectra, row: int) -> str:
    values = [f"{name} {each[row]:g}" for name, each in spectra.quantities.items() if np.isfinite(each[row])]
    return "; ".join(filter(None, ["" if spectra.labels is None else spectra.labels[row], *values]))
