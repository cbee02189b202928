"""The one place where a spectrum gets its answer."""

from collections.abc import Mapping, Sequence

from specsort_models.errors import AxisError
from specsort_models.model.model import Model
from specsort_models.results import Answer, Verdict, unanswered, withheld
from specsort_models.runtime.legend import FLAGS, UNUSABLE, legend_name
from specsort_models.spectra import Spectra

# The share of a camera object's pixels under each entry of the legend.
PixelShares = Mapping[str, float]

_LEAST_PURITY = 0.75
_LEAST_CLASSIFIED = 0.25


def analyse(spectra: Spectra, model: Model, pixel_votes: Sequence[PixelShares] = ()) -> list[Answer]:
    """What the model says of each spectrum. An axis that it cannot use is an answer too.

    For the mean spectra of camera objects, `pixel_votes` holds what this same model said of their pixels.
    """
    try:
        answers = model.classify(spectra).records()
    except AxisError as error:
        return [unanswered("axis", str(error), spectra.simulated or model.simulated) for _ in spectra.y]
    for answer, facts in zip(answers, spectra.metadata, strict=True):
        # An instrument file's own fields are text, whatever they are called.
        if isinstance(seen := facts.get("object"), dict) and _mostly_unusable(seen.get("shares", {})):
            _withhold(answer, "bad_scan", "Most of the object's pixels are saturated or dead.")
    for answer, shares in zip(answers, pixel_votes, strict=False):
        _heed_vote(answer, shares)
    return answers


def _mostly_unusable(shares: PixelShares) -> bool:
    return sum(shares.get(flag, 0) for flag in UNUSABLE) > 0.5


def _heed_vote(answer: Answer, shares: PixelShares) -> None:
    """A mean gets no label that its pixels contradict: that of two materials can look like a third."""
    label, valued = answer["label"], "quantities" in answer and answer["verdict"] in ("measured", "ambiguous")
    if (label or valued) and shares.get("unknown", 0) > 0.5:
        _withhold(answer, "unknown", "Most of the object's pixels differ from the training spectra.")
    if (label := answer["label"]) is None:
        return
    classified = sum(share for name, share in shares.items() if name not in FLAGS)
    purity = shares.get(legend_name(label), 0) / (classified or 1)
    if "conformity" in answer and classified < _LEAST_CLASSIFIED:
        # A mean is less noisy than the pixels that set the limits, so it can fit where few of them do.
        _withhold(answer, "ambiguous", f"Only {classified:.0%} of the object's pixels clearly fit a class.")
    elif purity < _LEAST_PURITY:
        reason = f"Only {purity:.0%} of its classified pixels are {label}: it is mixed, or touches another."
        _withhold(answer, "ambiguous", reason)


def _withhold(answer: Answer, verdict: Verdict, reason: str) -> None:
    answer["verdict"], answer["label"], answer["reason"] = verdict, None, reason
    if verdict == "ambiguous":
        answer["doubt"] = "pixels"
    else:
        answer.pop("doubt", None)
        answer["confidence"] = None
        if "quantities" in answer:
            answer["quantities"] = withheld(answer["quantities"])
