"""An object is judged by its mean spectrum, unless its pixels show that the mean stands for nothing.

The doubt is kept in the spectrum's metadata, so that a stored object gets the same answer again.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from specsort_models.camera.pixel_map import FLAGS
from specsort_models.runtime.part import Ints

_LEAST_PURITY = 0.75


def find_doubt(counts: Ints, legend: Sequence[str], nearest: str | None) -> dict[str, str] | None:
    """`counts` goes by the legend. `nearest` is the mean's class, if the pixels are gated and may vote."""
    if 2 * counts[-2:].sum() > counts.sum():
        return {"verdict": "bad_scan", "reason": "Most of the object's pixels are saturated or dead."}
    if nearest is None:
        return None
    votes = dict(zip(legend[1 : -len(FLAGS)], counts[1:].tolist(), strict=False))
    if 2 * counts[-3] > counts.sum():
        return {
            "verdict": "unknown",
            "reason": "Most of the object's pixels differ from the training spectra.",
        }
    if (share := votes.get(nearest, 0) / max(sum(votes.values()), 1)) < _LEAST_PURITY:
        reason = f"Only {share:.0%} of its classified pixels are {nearest}: it is mixed, or touches another."
        return {"verdict": "ambiguous", "reason": reason}
    return None


def apply_doubts(records: Sequence[dict[str, Any]], metadata: Sequence[Mapping[str, Any]]) -> None:
    """Take the label from the result records of doubted objects."""
    for record, facts in zip(records, metadata, strict=True):
        doubt = facts.get("doubt")
        # An instrument file's own fields are text, whatever they are called.
        if isinstance(doubt, dict) and (doubt["verdict"] == "bad_scan" or record["verdict"] == "classified"):
            record.update(doubt, label=None)
