"""The pictures of one quantity."""

from typing import NamedTuple

import numpy as np

from specsort_models.assessment.predictions import Predictions
from specsort_models.charts import Chart, Style
from specsort_models.model import Model
from specsort_models.report.pictures import MOST_DOTS, importance, spread

_PLAIN_LINE = Style("#6d7781", "4 4", "")


class Pictures(NamedTuple):
    agreement: Chart
    residuals: Chart
    bands: Chart
    peaks: list[float]


def of(model: Model, found: Predictions) -> Pictures | None:
    if len(found.rows) < 2:
        return None
    rows, unit = spread(found.rows, MOST_DOTS), f" ({found.quantity.unit})" if found.quantity.unit else ""
    reference, predicted = found.reference[rows], found.predicted[rows]
    margins = (found.given.high - found.given.value)[rows]
    errors, both = predicted - reference, np.r_[reference, predicted]
    agreement = Chart.around(both, both, (f"Reference{unit}", f"Predicted{unit}"), height=420)
    ends = np.array([both.min(), both.max()])
    agreement.line(ends, ends, _PLAIN_LINE)
    titles = f"Predicted{unit}", f"Predicted less reference{unit}"
    residuals = Chart.around(predicted, np.r_[errors, margins, -margins], titles)
    residuals.rule(y=0)
    if (valued := np.isfinite(margins)).sum() > 1 and np.ptp(predicted[valued]):
        line = np.polynomial.Polynomial.fit(predicted[valued], margins[valued], 1)
        across = np.array([predicted.min(), predicted.max()])
        residuals.band(across, -line(across), line(across), Style.of(0))
    outside = ~(np.abs(errors) <= margins)
    for members, style in (~outside, Style.of(0)), (outside, Style.of(1)):
        agreement.dots(reference[members], predicted[members], style)
        residuals.dots(predicted[members], errors[members], style)
    corrected = model.frozen.gate.corrected(model.frozen.in_use(found.spectra.y[rows]))
    strength = np.zeros(len(model.x))
    strength[model.frozen.kept] = np.abs((predicted - predicted.mean()) @ corrected)
    return Pictures(agreement, residuals, *importance(model, strength / (strength.max() or 1)))
