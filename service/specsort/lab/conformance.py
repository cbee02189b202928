"""Whether a sample's replicates bear out its claimed class."""

from collections.abc import Sequence

from specsort.records import Conformance, Result


def combine(replicates: Sequence[Result], claimed: str) -> tuple[Conformance, str]:
    count = len(replicates)
    if not count:
        return "inconclusive", "No replicate was measured."
    if any(result["membership"] and claimed not in result["membership"] for result in replicates):
        return "inconclusive", f"The model version that judged it has no class {claimed}."
    agreeing = sum(result["label"] == claimed for result in replicates)
    against = sum(result["verdict"] in ("classified", "unknown") for result in replicates) - agreeing
    if agreeing == count:
        return "conforms", f"Every replicate is classified as {claimed}."
    if against == count:
        found = dict.fromkeys(result["label"] or "unknown to the model" for result in replicates)
        return "does_not_conform", f"No replicate is {claimed}: each is {' or '.join(found)}."
    tally = f"{agreeing} {claimed}, {against} another class or unknown, {count - agreeing - against} unclear"
    return "inconclusive", f"The replicates do not settle it: {tally}."
