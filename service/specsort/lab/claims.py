"""Spectra against the class that they are claimed to be, without a service."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from specsort.lab.conformance import combine
from specsort.records import Conformance
from specsort_models.errors import DataError
from specsort_models.model import Model, analyse
from specsort_models.results import Answer
from specsort_models.spectra import Spectra, as_spectra, name_key, sample_names


class Claim(NamedTuple):
    """What a sample's replicates say together."""

    claimed: str
    verdict: Conformance
    reason: str


def check_claim(model: Model, spectra: Spectra, claimed: str) -> dict[str, Claim]:
    """By sample id, the `verdict` and `reason` on the claimed class. A pandas frame serves as spectra."""
    spectra = as_spectra(spectra)
    samples = sample_names(spectra, range(1, len(spectra) + 1))
    claims = weigh_claims(analyse(spectra, model), samples, claimed_class(model, claimed))
    return dict(zip(samples, claims, strict=True))


def claimed_class(model: Model, claimed: str) -> str:
    """The class as the model spells it."""
    for name in sorted(model.classes, key=lambda name: name != claimed):
        if name_key(name) == name_key(claimed):
            return name
    raise DataError(f"The model has no class {claimed!r}. It has: {', '.join(model.classes) or 'none'}.")


def weigh_claims(answers: Iterable[Answer], samples: Sequence[Hashable], claimed: str) -> list[Claim]:
    """For each answer, the claim of its sample."""
    replicates: dict[Hashable, list[Answer]] = {}
    for sample, answer in zip(samples, answers, strict=True):
        replicates.setdefault(sample, []).append(answer)
    claims = {sample: Claim(claimed, *combine(each, claimed)) for sample, each in replicates.items()}
    return [claims[sample] for sample in samples]
