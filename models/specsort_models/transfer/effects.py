"""What a transfer does to the standards' answers, and whether that is worth having."""

from typing import NamedTuple

import numpy as np

from specsort_models.amounts import REACH
from specsort_models.errors import NeedlessTransferError, TransferError
from specsort_models.runtime.codes import Code
from specsort_models.runtime.frozen import AnswerArrays, Frozen
from specsort_models.runtime.manifest import Effect, Manifest
from specsort_models.runtime.part import Ints
from specsort_models.transfer.blending import Fit
from specsort_models.transfer.standards import Standards
from specsort_models.units import Floats

# A model suits an instrument if its shares fall by no more than this, and its errors are within these
# multiples of its usual one: against the first instrument's values, and against reference values.
_NEGLIGIBLE_SHARE, _NEGLIGIBLE_PAIRED, _NEGLIGIBLE_KNOWN = 0.11, 0.75, 1.3
_WORTHWHILE = 0.7
# Of the pairs, the model must answer this share on the first instrument, or they show no effect.
_LEAST_KNOWN = 0.2
# Past these a moved model is no use: an error as a share of the trained range, and the shares of standards.
_USELESS_ERROR, _LEAST_AGREEING, _LEAST_ANSWERED = 0.3, 0.55, 0.6
# Of the gate's limit. Sound standards of real samples have needed up to 11 times.
_MOST_WIDENING = 1000


class Reference(NamedTuple):
    """What each scan should get; -1 for a class in doubt. `usual` is the effect of a perfect transfer."""

    classes: Ints
    values: Floats
    usual: Effect


def judged(
    manifest: Manifest, parent: Frozen, wide: Frozen, standards: Standards, fit: Fit, unusable: bool
) -> tuple[Effect, Effect]:
    """The effects before and after. Raises unless it is an improvement.

    `wide` has the widened limits. `unusable` says that the parent refuses the new instrument's axis.
    """
    home = parent.home
    reference = _reference(manifest, home, standards)
    if reference.usual.share_answered < _LEAST_KNOWN:
        raise TransferError(
            "The model does not know the standards as the first instrument measured them, so nothing was "
            "changed. They are another material, or it was trained on another instrument."
        )
    answers = wide.answer(fit.held_out)
    answers = answers._replace(values=answers.values - fit.biases[:, None] + fit.held_out_biases)
    before = _effect(manifest, parent.answer(standards.scans), reference.classes, reference.values)
    if unusable:
        before = before.model_copy(
            update={"share_answered": 0.0, "share_labelled": before.share_labelled and 0.0}
        )
    after = _effect(manifest, answers, reference.classes, reference.values)
    allowed = {}
    for each in home.quantities:
        usual = each.interval.margins.mean() / REACH
        # Two scans on one instrument differ too, and no transfer mends that.
        unmended = np.clip(after.errors[each.name] / _WORTHWHILE, _NEGLIGIBLE_PAIRED * usual, 2 * usual)
        allowed[each.name] = _NEGLIGIBLE_KNOWN * usual if standards.original is None else unmended
    trouble = _trouble(before, reference.usual, allowed)
    if trouble <= 1:
        raise NeedlessTransferError(
            f"The model suits these spectra as it is, so nothing was changed: {describe(before)}."
        )
    astray = set(standards.owner[(reference.classes >= 0) & (answers.nearest != reference.classes)])
    useless = _useless(manifest, after, reference.usual, len(astray))
    if useless or _trouble(after, reference.usual, allowed) >= trouble:
        raise TransferError(
            f"These {len(standards)} standards do not help, so nothing was changed. Now {describe(before)}; "
            f"moved, {describe(after)}. Check their ids, and measure more that span the training samples."
        )
    if home.gate.q_weight > _MOST_WIDENING * wide.gate.q_weight:
        raise TransferError(
            f"These {len(standards)} standards disagree so much that other material would pass, so nothing "
            "was changed. Check their ids and units, and measure them again."
        )
    return before, after


def describe(effect: Effect) -> str:
    parts = [f"{effect.share_answered:.0%} get an answer"]
    if effect.share_labelled is not None:
        parts.append(f"{effect.share_labelled:.0%} a label")
    if effect.share_agreeing is not None:
        parts.append(f"{effect.share_agreeing:.0%} are nearest to the right class")
    return ", ".join(parts + [f"the error of {name} is {error:.3g}" for name, error in effect.errors.items()])


def _reference(manifest: Manifest, home: Frozen, standards: Standards) -> Reference:
    if standards.original is not None:
        answers = home.answer(standards.original[standards.owner])
        # Between two classes, the nearer one is a matter of chance on any instrument.
        nearest = np.where(answers.code <= Code.EDGE, answers.nearest, -1).astype(np.int64)
        return Reference(nearest, answers.values, _effect(manifest, answers, nearest, answers.values))
    figures = manifest.validation
    labelled, agreeing = (figures.share_classified, figures.accuracy) if figures else (None, None)
    usual = Effect(share_answered=1, share_labelled=labelled, share_agreeing=agreeing, errors={})
    return Reference(standards.truth[standards.owner], standards.values[:, standards.owner], usual)


def _effect(manifest: Manifest, answers: AnswerArrays, classes: Ints, values: Floats) -> Effect:
    errors = {}
    for row, quantity in enumerate(manifest.quantities):
        known = np.isfinite(values[row])
        # A spectrum that gives no value at all is wrong by the whole range.
        gaps = np.nan_to_num((answers.values[row] - values[row])[known], nan=quantity.high - quantity.low)
        errors[quantity.name] = float(np.sqrt(gaps @ gaps / max(len(gaps), 1)))
    agreeing = (answers.nearest == classes)[classes >= 0]
    return Effect(
        share_answered=float((answers.code < Code.FITS_NO_CLASS).mean()),
        share_labelled=float((answers.code == Code.CLASSIFIED).mean()) if manifest.classes else None,
        share_agreeing=float(agreeing.mean()) if len(manifest.classes) > 1 and len(agreeing) else None,
        errors=errors,
    )


def _trouble(effect: Effect, usual: Effect, allowed: dict[str, float]) -> float:
    """The worst shortfall, in multiples of a negligible one. Labels come and go at a class's edge."""
    lost = [
        usual.share_answered - effect.share_answered,
        (usual.share_agreeing or 0) - (effect.share_agreeing or 0)
        if effect.share_agreeing is not None
        else 0,
        ((usual.share_labelled or 0) - (effect.share_labelled or 0)) / 2,
    ]
    shares = max(lost) / _NEGLIGIBLE_SHARE
    errors = [error / allowed[name] for name, error in effect.errors.items()]
    # Values that are withheld do nobody any good, however right they are.
    return max(shares, *errors, 0) + max(lost[0] / _NEGLIGIBLE_SHARE - 1, 0) * max(errors, default=1)


def _useless(manifest: Manifest, after: Effect, usual: Effect, astray: int) -> bool:
    # Where classes overlap, only a standard or two are clear, and one in the wrong class may be chance.
    agreeing = 1 if after.share_agreeing is None or astray < 2 else after.share_agreeing
    wrong = agreeing < _LEAST_AGREEING * (usual.share_agreeing or 1)
    vague = any(after.errors[q.name] > _USELESS_ERROR * (q.high - q.low) for q in manifest.quantities)
    return wrong or vague or after.share_answered < _LEAST_ANSWERED * usual.share_answered
