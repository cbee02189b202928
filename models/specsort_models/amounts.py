"""Values with their intervals: the mean of replicates, and how one is written."""

import math
from collections.abc import Iterable
from statistics import fmean, variance

from specsort_models.results import Amount

# Standard deviations to each side of a 95% interval.
REACH = 1.96
# However many replicates there are, this share of one scan's squared margin remains.
_LEAST_SHARED = 0.1


def mean_of(replicates: Iterable[Amount]) -> Amount | None:
    """The mean of one sample's values and its interval; None if no replicate has a value.

    Averaging shrinks only the scatter between scans. The rest of the error is the same in every scan of
    a sample. Replicates that scatter more than those in training widen the interval.
    """
    values, margins, known = [], [], []
    for each in replicates:
        if each["value"] is not None and each["high"] is not None:
            values.append(each["value"])
            margins.append(each["high"] - each["value"])
            known.append(each)
    if not known:
        return None
    mean, single = fmean(values), fmean(margin**2 for margin in margins)
    usual = min((REACH * (known[0]["repeatability"] or 0)) ** 2, (1 - _LEAST_SHARED) * single)
    seen = REACH**2 * variance(values) if len(values) > 1 else 0
    margin = math.sqrt(single - usual + max(usual, seen) / len(values))
    in_range = all(each["in_range"] for each in known)
    return {**known[0], "value": mean, "low": mean - margin, "high": mean + margin, "in_range": in_range}


def decimals(margin: float) -> int:
    """Enough to show two digits of a margin."""
    return min(max(1 - math.floor(math.log10(margin)), 0), 9) if 0 < margin < math.inf else 2


def with_unit(number: str, unit: str | None) -> str:
    return number + ("" if not unit else unit if unit == "%" else f" {unit}")


def describe(name: str, amount: Amount) -> str:
    """As in `fat 0.42% (0.31 to 0.53)`."""
    return f"{name} {written(amount)}"


def written(amount: Amount) -> str:
    value, low, high = amount["value"], amount["low"], amount["high"]
    if value is None or low is None or high is None:
        return "withheld"
    places, mark = decimals(high - value), "" if amount["in_range"] else ", outside the trained range"
    shown = with_unit(f"{value:z.{places}f}", amount["unit"])
    return f"{shown} ({low:z.{places}f} to {high:z.{places}f}{mark})"
