"""Leaving samples out on request, and recording what a training used."""

import getpass
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from specsort_models.errors import DataError
from specsort_models.model.provenance import Exclusion, Provenance, Sample, Source
from specsort_models.runtime.manifest import Outlier
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra, name_key, sample_names
from specsort_models.training.dataset import Dataset


def apply_exclusions(spectra: Spectra, exclude: Mapping[str, str]) -> tuple[Ints, list[Exclusion]]:
    """The rows that remain. A name is a sample id, a file's name or `spectrum 12`, in any letter case."""
    if not isinstance(exclude, Mapping):
        raise DataError('Give each sample to exclude with its reason, as in {"oil-36": "wrong label"}.')
    kept, exclusions = np.ones(len(spectra), bool), []
    names = sample_names(spectra, np.arange(1, len(spectra) + 1))
    labels = [""] * len(spectra) if spectra.labels is None else spectra.labels.tolist()
    rows_of: dict[str, set[int]] = {}
    for row, entry in enumerate(spectra.metadata if exclude else []):
        file = str(entry.get("file", ""))
        for name in (names[row], f"spectrum {row + 1}", file, f"{entry.get('folder', '')}/{file}"):
            rows_of.setdefault(name_key(name), set()).add(row)
    for name, reason in exclude.items():
        if not (key := name_key(str(name))) or key not in rows_of:
            raise DataError(f"There is no sample {name!r} to exclude. The ids look like {names[0]!r}.")
        if not isinstance(reason, str) or not reason.strip():
            raise DataError(f"Say why {name!r} is excluded: the reason is recorded in the model.")
        rows = sorted(row for row in rows_of[key] if kept[row])
        kept[rows] = False
        counts = Counter((names[row], labels[row]) for row in rows)
        exclusions += [Exclusion(*sample, reason.strip(), count) for sample, count in counts.items()]
    return np.flatnonzero(kept), exclusions


def record(
    data: Dataset, sources: Sequence[Source], exclusions: Sequence[Exclusion], outliers: Sequence[Outlier]
) -> Provenance:
    labels = [data.classes[c] for c in data.truth]
    groups = np.unique(data.groups, return_inverse=True)[1] + 1
    counts = Counter(zip(sample_names(data.spectra, data.numbers), labels, groups.tolist(), strict=True))
    gross = [
        Exclusion(
            outlier.sample or f"spectrum {outlier.spectrum}",
            outlier.label,
            f"Gross outlier: spectrum {outlier.spectrum} lies {outlier.distance:,.0f} times the usual "
            f"distance from {'its class' if outlier.label else 'the others'}.",
        )
        for outlier in outliers
    ]
    return Provenance(
        sources=list(sources),
        samples=[Sample(name, label, count, group) for (name, label, group), count in counts.items()],
        exclusions=[*exclusions, *gross],
    )


def current_user() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None
