"""Widening a model's limits and intervals by the error of its transfer, as left-out standards show it."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from specsort_models.amounts import REACH
from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.outputs import ClassOutput, Decision, QuantityOutput
from specsort_models.transfer.blending import Fit
from specsort_models.transfer.standards import Standards
from specsort_models.units import Floats

_PASSING, _TRUSTED = 0.97, 10
# Few standards tell little of a spread, so the usual one counts as this many more.
_PRIOR_STANDARDS, _USUAL_LOG_SPREAD = 4, 0.6


def widened(home: Frozen, standards: Standards, fit: Fit) -> Frozen:
    """`home` with the biases of `fit` and wider limits. It takes standardised spectra."""
    original = None if standards.original is None else standards.original[standards.owner]
    offset = home.projection.offset.copy()
    offset[home.ends[:-1]] += fit.biases
    gate, classes = _gate(home.gate, fit.held_out, original, len(standards)), home.classes
    if classes.conformity:
        classes = _with_wider_limits(home, standards, fit.held_out, original)
    if len(classes.decision.temperatures) > 1:
        scores = home.scores(fit.held_out)
        classes = _less_confident(classes, scores - (scores if original is None else home.scores(original)))
    reference = standards.values[:, standards.owner] if original is None else home.answer(original).values
    errors = home.answer(fit.held_out).values + fit.held_out_biases - reference if home.quantities else ()
    quantities = [
        _with_wider_interval(output, each, len(standards), whole=original is None)
        for output, each in zip(home.quantities, errors, strict=True)
    ]
    return Frozen(home.axis, gate, replace(home.projection, offset=offset), classes, quantities)


def _gate(gate: Gate, y: Floats, original: Floats | None, count: int) -> Gate:
    weights = gate.limits[:2, None]
    if original is None:
        parts = weights * gate.distances(y)
        factors = np.maximum([_upper(parts.sum(axis=0), count), _upper(parts[1], count) * 2], 1)
    else:
        errors = gate.corrected(y) - gate.corrected(original)
        scores = errors @ gate.loadings.T
        parts = weights * [(errors**2).sum(axis=1) - (scores**2).sum(axis=1), scores**2 @ gate.precision]
        factors = 1 + np.array([_upper(parts.sum(axis=0), count), _upper(parts[1], count) * 2])
    return replace(gate, q_weight=gate.q_weight / factors[0], m_weight=gate.m_weight / factors.min())


def _upper(values: Floats, count: int) -> float:
    """What a further one stays under, if their logarithms are normal."""
    logs = np.log(np.maximum(values, 1e-12))
    reach = stdtrit(count - 1 + _PRIOR_STANDARDS, _PASSING) * math.sqrt(1 + 1 / count)
    return float(np.exp(logs.mean() + reach * _spread(logs, count, _USUAL_LOG_SPREAD)))


def _spread(values: Floats, count: int, usual: float) -> float:
    reach = 3 * max(1.5 * np.median(np.abs(values - np.median(values))), usual)
    values = np.clip(values - np.median(values), -reach, reach)  # so that one odd standard opens no limit
    return math.sqrt((count * values.var() + _PRIOR_STANDARDS * usual**2) / (count - 1 + _PRIOR_STANDARDS))


def _with_wider_limits(home: Frozen, standards: Standards, y: Floats, original: Floats | None) -> ClassOutput:
    """Class distances are 0 ± 1 at home. The limits follow where they lie on the new instrument."""
    fit, scans = home.fit, np.arange(len(y))
    at_home = None if original is None else home.answer(original).class_distance
    own = standards.truth[standards.owner] if at_home is None else at_home.argmin(axis=0)
    distances = home.answer(y).class_distance[own, scans]
    # Standards may be unusual samples, and training samples lie closer than new ones will.
    before = np.zeros(len(y)) if at_home is None else at_home[own, scans]
    gaps = distances - np.maximum(before, before / 2)
    # Far from every class, a distance says little about one at a class's limit.
    gaps = gaps[near] if (near := before < fit.far).sum() > 1 else gaps
    shift = max(float(np.median(gaps)), 0)
    spread = max(_spread(gaps, min(len(standards), len(gaps)), 1.0), 1) if shift else 1
    # Few standards overstate the error. A good spectrum may then be ambiguous, lest a substitute get a label.
    trust = min((len(standards) - 2) / (_TRUSTED - 2), 1)
    moved = replace(
        fit,
        limits=fit.limits + trust * (shift + (spread - 1) * fit.limits),
        far=shift + spread * fit.far,
        knots=shift + spread * fit.knots,
    )
    return replace(home.classes, conformity=moved)


def _less_confident(classes: ClassOutput, errors: Floats) -> ClassOutput:
    """Noise in log odds flattens them (MacKay 1992). `errors` are those of the scores, (classes, n).

    A few standards cannot check the calibration, so a label may also leave only half the doubt.
    """
    temperatures = classes.decision.temperatures
    noise = ((errors[:, None] - errors) ** 2).mean(axis=2)
    wider = np.sqrt(temperatures**2 + np.pi / 8 * noise)
    return replace(classes, decision=Decision(wider, (1 + classes.decision.min_confidence) / 2))


def _with_wider_interval(output: QuantityOutput, errors: Floats, count: int, whole: bool) -> QuantityOutput:
    """The errors are the transfer's alone, or else the `whole` of them, against reference values."""
    margins, count = output.interval.margins, min(count, int(np.isfinite(errors).sum()))
    squares = (stdtrit(count, 0.975) if not whole else REACH) ** 2 * np.nanmean(errors**2)
    if whole:
        squares = max(squares * (1 + 2 / count) - margins.mean() ** 2, margins.mean() ** 2 / count)
    return replace(output, interval=replace(output.interval, margins=np.sqrt(margins**2 + squares)))
