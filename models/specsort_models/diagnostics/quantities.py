"""What a user should know before relying on a quantity."""

import math
from collections.abc import Iterator

import numpy as np

from specsort_models.amounts import REACH, with_unit
from specsort_models.assessment.predictions import Predictions
from specsort_models.assessment.uncertainty import wilson
from specsort_models.diagnostics.warnings import listing

_FEW_SAMPLES = 30
_ROUGH_RPD = 2.0


def validation_warnings(found: Predictions) -> Iterator[str]:
    name, figures = found.quantity.name, found.figures
    if figures.no_better_than_chance:
        yield (
            f"The model predicts {name} little better than its mean (R² {figures.r2 or 0:z.2f}). "
            "The spectra may not show it, or the reference values may belong to other samples."
        )
    elif figures.rpd and figures.rpd < _ROUGH_RPD:
        yield f"With an RPD of {figures.rpd:.1f}, the model tells only high {name} from low."
    if found.samples < _FEW_SAMPLES:
        yield f"Only {found.samples} samples have a value of {name}, so its error and interval are rough."
    yield from _suspects(found)


def independent_warnings(found: Predictions) -> Iterator[str]:
    """Of a test set."""
    quantity, figures = found.quantity, found.figures
    if lost := figures.spectra - len(found.rows):
        yield f"{lost} of {figures.spectra} spectra got no {quantity.name}, and its figures omit them."
    if figures.coverage is None:
        return
    if wilson(figures.coverage, found.samples)[1] < 0.92:
        yield (
            f"Only {figures.coverage:.0%} of the reference values of {quantity.name} lie in their 95% "
            "intervals. These samples, or their reference method, differ from those in training."
        )
    bias, sep, usual = figures.bias or 0, figures.sep or math.inf, quantity.validation.rmse or 0
    if abs(bias) > max(REACH * sep / math.sqrt(found.samples), usual / 2):
        amount = with_unit(f"{abs(bias):.3g}", quantity.unit)
        yield f"The model's {quantity.name} is {amount} too {'high' if bias > 0 else 'low'} on average."
    if outside := np.count_nonzero((found.reference < quantity.low) | (found.reference > quantity.high)):
        yield (
            f"The reference value of {quantity.name} is outside the trained range, {quantity.low:g} to "
            f"{quantity.high:g}, for {outside} of the spectra."
        )
    yield from _suspects(found)


def _suspects(found: Predictions) -> Iterator[str]:
    if named := [
        f"{each.sample} ({each.reference:g}, predicted {each.predicted:.4g})" for each in found.suspects
    ]:
        yield f"These reference values of {found.quantity.name} look wrong: {listing(named, '; ')}."
