"""What a standardisation does to a model's answers. Nothing is stored."""

import hashlib
import itertools
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from specsort.drift.watch import DriftWatch
from specsort.errors import ArchiveError
from specsort.standards.material import material
from specsort.store import spectra, standards
from specsort.store.database import Database, Row
from specsort.store.history import Filters, Search
from specsort.store.models import ModelVersion
from specsort_models.model import Model, analyse
from specsort_models.results import Answer
from specsort_models.spectra import Spectra

_RECENT = 200
_POINTS_DRAWN = 600


class Change(BaseModel):
    """The answers for the mean of a standard's replicates."""

    sample: str
    original: Answer | None = Field(description="On the first instrument.")
    before: Answer
    after: Answer


class Recent(BaseModel):
    """The instrument's latest other spectra, since any drift began, and how many get no answer."""

    spectra: int
    unknown_before: int
    unknown_after: int


class Curves(BaseModel):
    """Each standard less its spectrum on the first instrument or, without one, less its nearest class."""

    x: list[float]
    x_unit: str | None
    before: list[list[float]]
    after: list[list[float]]


class Effect(BaseModel):
    model: str
    version: int = Field(description="The version that is moved.")
    sha256: str = Field(description="Of the moved file. Send it when accepting.")
    transfer: dict[str, Any] = Field(description="As in its manifest; the figures are of left-out standards.")
    standards: list[Change]
    recent: Recent
    curves: Curves


def digest(model: Model) -> str:
    return hashlib.sha256(model.to_bytes()).hexdigest()


def effect(database: Database, drift: DriftWatch, standardisation: Row, version: ModelVersion) -> Effect:
    found, model = material(database, standardisation), version.model
    moved = found.move(model)
    means = _means(found.measured, moved)
    originals = _means(found.original, model) if found.original else {}
    changes = [
        Change(
            sample=name,
            original=analyse(originals[name], model)[0] if originals else None,
            before=analyse(mean, model)[0],
            after=analyse(mean, moved)[0],
        )
        for name, mean in means.items()
    ]
    return Effect(
        model=version.name,
        version=version.version,
        sha256=digest(moved),
        transfer=moved.manifest.model_dump(mode="json")["transfer"],
        standards=changes,
        recent=_recent(database, drift, standardisation, model, moved),
        curves=_curves(model, moved, means, originals),
    )


def report(database: Database, standardisation: Row, version: ModelVersion) -> str:
    from specsort_models.report import transfer_report

    found = material(database, standardisation)
    return transfer_report(version.model, found.move(version.model), found.measured, found.original)


def _means(some: Spectra, judge: Model) -> dict[str, Spectra]:
    """Without bad scans, as the transfer takes them, unless a standard has no other."""
    assert some.samples is not None
    good, means = judge.classify(some).verdict != "bad_scan", {}
    for name in dict.fromkeys(some.samples.tolist()):
        own = some.samples == name
        part = some[own & good if good[own].any() else own]
        means[name] = part[0].replace(y=part.y.mean(axis=0))
    return means


def _curves(model: Model, moved: Model, means: dict[str, Spectra], originals: dict[str, Spectra]) -> Curves:
    kept, gaps = model.frozen.kept, []
    for name, mean in means.items():
        if originals:
            y, first = moved.align(mean), model.frozen.in_use(model.align(originals[name]))[0]
            gaps.append([y[0, kept] - first, moved.frozen.in_use(y)[0] - first])
        elif (after := moved.explain(mean))["band"] and (before := model.explain(mean))["spectrum"]:
            gaps.append(np.array([before["spectrum"], after["spectrum"]], float) - after["band"]["mean"])
    step = len(kept) // _POINTS_DRAWN + 1
    drawn = np.reshape([each for each in gaps if np.isfinite(each).all()], (-1, 2, len(kept)))[..., ::step]
    return Curves(
        x=model.x[kept][::step].tolist(),
        x_unit=model.x_unit,
        before=drawn[:, 0].tolist(),
        after=drawn[:, 1].tolist(),
    )


def _recent(
    database: Database, drift: DriftWatch, standardisation: Row, model: Model, moved: Model
) -> Recent:
    own = {link.spectrum_id for link in standards.links(database, standardisation.id)}
    # Spectra from before a drift suit the unmoved model, and would speak against a good transfer.
    since = drift.chart(standardisation.instrument).since or Filters.since
    pages = Search(database, Filters(instrument=standardisation.instrument, since=since)).results(_RECENT)
    latest = itertools.islice(itertools.chain.from_iterable(pages), _RECENT + len(own))
    ids = {result["spectrum_id"] for result in latest if "standard" not in result} - own
    try:
        parts = [part for _, part in spectra.regroup(spectra.with_ids(database, ids))]
    except ArchiveError:
        parts = []
    before, after = (
        sum(one["verdict"] == "unknown" or "error" in one for part in parts for one in analyse(part, judge))
        for judge in (model, moved)
    )
    return Recent(spectra=sum(map(len, parts)), unknown_before=before, unknown_after=after)
