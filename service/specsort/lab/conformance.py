"""Whether a sample's replicates, weighed together, bear out its claimed class."""

from collections.abc import Sequence
from statistics import NormalDist, fmean

from specsort.records import Conformance
from specsort_models.results import Answer, Doubt
from specsort_models.runtime.codes import DOUBTS, REASONS

# A sample that fits its class worse than all but this share of the class's own is not of it.
_LEAST_CONFORMITY = 0.01
_NORMAL = NormalDist()
_DOUBT_BY_REASON = {REASONS[code]: doubt for code, doubt in DOUBTS.items()}


def combine(replicates: Sequence[Answer], claimed: str) -> tuple[Conformance, str]:
    """Replicates that are merely unclear can be outweighed. One that contradicts another cannot."""
    count = len(replicates)
    if not count:
        return "inconclusive", "No replicate was measured."
    judged = (answer for answer in replicates if answer["membership"] or answer["verdict"] == "measured")
    if any(claimed not in answer["membership"] for answer in judged):
        return "inconclusive", f"The model version that judged it has no class {claimed}."
    agreeing = sum(answer["label"] == claimed for answer in replicates)
    against = [a["label"] or "unknown to the model" for a in replicates if _is_against(a, claimed)]
    if agreeing == count:
        return "conforms", f"Every replicate is classified as {claimed}."
    if len(against) == count:
        return (
            "does_not_conform",
            f"No replicate is {claimed}: each is {' or '.join(dict.fromkeys(against))}.",
        )
    unclear = count - agreeing - len(against)
    tally = f"{agreeing} {claimed}, {len(against)} another class or unknown, {unclear} unclear"
    # Without a test of fit, as in a version 1 model, there is nothing to weigh.
    fitted = [answer for answer in replicates if answer["verdict"] != "bad_scan" and "conformity" in answer]
    if 2 * len(fitted) > count:
        fit = _pooled([answer["conformity"].get(claimed) or 0 for answer in fitted])
        limit = max(answer["min_conformity"][claimed] for answer in fitted)
        closest = sum(answer["nearest"] == claimed for answer in fitted)
        unopposed = all(a["label"] == claimed or _is_merely_unclear(a) for a in fitted)
        if not against and unopposed and 2 * agreeing >= count and 2 * closest > len(fitted) and fit >= limit:
            return "conforms", f"Together the replicates fit {claimed}: {tally}."
        if not agreeing and (2 * len(against) > count or fit < min(limit, _LEAST_CONFORMITY)):
            return "does_not_conform", f"Together the replicates are not {claimed}: {tally}."
    return "inconclusive", f"The replicates do not settle it: {tally}."


def passes_check(answer: Answer, claimed: str) -> bool:
    """A check tests the instrument, so its material may lie at the edge of its class, as good lots can."""
    if _doubt(answer) != "edge":
        return answer["label"] == claimed
    return answer["nearest"] == claimed and (answer["conformity"][claimed] or 0) >= _LEAST_CONFORMITY


def combine_check(replicates: Sequence[Answer], claimed: str) -> tuple[Conformance, str]:
    """As `combine`, but a check conforms exactly when each of its replicates passes."""
    outcome, reason = combine(replicates, claimed)
    passed = bool(replicates) and all(passes_check(answer, claimed) for answer in replicates)
    if passed == (outcome == "conforms"):
        return outcome, reason
    if passed:
        return "conforms", f"Every replicate is nearest to {claimed}, and within or at the edge of it."
    return "inconclusive", f"A replicate is not clearly {claimed}."


def _is_merely_unclear(answer: Answer) -> bool:
    """A camera object that its pixels call mixed is more than that."""
    return _doubt(answer) in DOUBTS.values()


def _doubt(answer: Answer) -> Doubt | None:
    """A result that was stored without it keeps its sample's verdict."""
    return answer.get("doubt") or _DOUBT_BY_REASON.get(answer["reason"])


def _is_against(answer: Answer, claimed: str) -> bool:
    return answer["verdict"] == "unknown" or answer["label"] not in (None, claimed)


def _pooled(conformities: list[float]) -> float:
    """The mean of their normal scores. Replicates share their sample's quirks, so it is not sharpened."""
    return _NORMAL.cdf(fmean(_NORMAL.inv_cdf(min(max(share, 1e-4), 1 - 1e-4)) for share in conformities))
