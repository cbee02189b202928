"""Labelling stored spectra for training."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field, StringConstraints

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.schemas import Reason
from specsort.settings import Name
from specsort.store import datasets, labels
from specsort.store.columns import MAX_SERIAL

_MOST = 1000

DatasetName = Annotated[Name, Path(description="By habit, the name of the model that it trains.")]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

router = APIRouter(tags=["training"])


class Labelling(Reason):
    spectrum_ids: list[str] = Field(min_length=1, max_length=_MOST)
    label: Words | None = Field(description="null withdraws the spectra from the dataset.")
    sample: Words | None = Field(
        default=None, description="Groups them as replicates, whatever their own ids."
    )


class ClassCount(BaseModel):
    label: str
    spectra: int
    samples: int


class Dataset(BaseModel):
    name: str
    classes: list[ClassCount]


class DatasetList(BaseModel):
    datasets: list[Dataset]


class Label(BaseModel):
    spectrum_id: str
    label: str
    sample: str
    actor: str
    created_at: str
    reason: str | None


class LabelPage(BaseModel):
    labels: list[Label]
    next: int


@router.get("/datasets", response_model=DatasetList)
def list_datasets(service: TheService, _: Viewer) -> Any:
    return {"datasets": datasets.summaries(service.database)}


@router.get("/datasets/{dataset}", response_model=Dataset)
def get_dataset(dataset: DatasetName, service: TheService, _: Viewer) -> Any:
    """What a training would use. A name that has no labels has no classes."""
    return next(iter(datasets.summaries(service.database, dataset)), {"name": dataset, "classes": []})


@router.post("/datasets/{dataset}/labels", status_code=201, response_model=Dataset)
def label_spectra(dataset: DatasetName, given: Labelling, service: TheService, caller: Manager) -> Any:
    """A new label takes the place of a spectrum's earlier one, which stays in the audit trail."""
    labels.add(
        service.database, dataset, given.spectrum_ids, given.label, given.sample, caller.name, given.reason
    )
    return get_dataset(dataset, service, caller)


@router.get("/datasets/{dataset}/labels", response_model=LabelPage)
def list_labels(
    dataset: DatasetName,
    service: TheService,
    _: Viewer,
    spectrum_id: Annotated[list[str] | None, Query(max_length=_MOST)] = None,
    after: Annotated[int, Query(ge=0, le=MAX_SERIAL)] = 0,
    limit: Annotated[int, Query(ge=1, le=_MOST)] = _MOST,
) -> Any:
    """The labels in force, oldest first. `spectrum_id` may be repeated."""
    rows = labels.page(service.database, dataset, spectrum_id or [], after, limit)
    return {"labels": [row._asdict() for row in rows], "next": rows[-1].seq if rows else after}
