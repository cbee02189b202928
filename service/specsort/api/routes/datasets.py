"""Data sets: their classes, samples and labels, and changes to them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.replies import Json
from specsort.api.schemas import Reason
from specsort.datasets import editing, views
from specsort.datasets.editing import MOST_AT_ONCE, Change, Words
from specsort.settings import Name
from specsort.store import datasets, labels
from specsort.store.columns import MAX_SERIAL

DatasetName = Annotated[Name, Path(description="By habit, the name of the model that it trains.")]

router = APIRouter(tags=["training"])


class Labelling(Reason):
    spectrum_ids: list[str] = Field(min_length=1, max_length=MOST_AT_ONCE)
    label: Words | None = Field(description="null withdraws the spectra from the dataset.")
    sample: Words | None = Field(
        default=None, description="Groups them as replicates. By default each keeps its group."
    )


class ClassCount(BaseModel):
    label: str
    spectra: int
    samples: int


class Quantity(BaseModel):
    name: str
    unit: str | None
    samples: int = Field(description="Those that have a value.")


class Version(BaseModel):
    model: str
    version: int


class Dataset(BaseModel):
    name: str
    classes: list[ClassCount]
    quantities: list[Quantity] = []
    excluded: int = Field(default=0, description="Spectra that the classes do not count.")
    archived: bool = False
    last_training: Version | None = None


class Sample(BaseModel):
    sample: str
    label: str
    spectra: int
    excluded: int
    reason: str | None = Field(description="Of the exclusion.")
    spectrum_id: str = Field(description="The first.")
    quantities: dict[str, float] = Field(description="Its reference values.")
    outline: list[float | None]
    x_unit: str | None


class SamplePage(BaseModel):
    samples: list[Sample]
    next: int | None


class Entry(BaseModel):
    spectrum_id: str
    sample: str
    label: str


class Point(Entry):
    scores: tuple[float, float]


class Flag(Entry):
    kind: Literal["outlier", "doubtful_label"]
    like: str | None


class Replicate(Entry):
    file: str | None
    excluded: str | None


class Curves(BaseModel):
    x: list[float]
    y: list[list[float | None]]
    x_unit: str | None
    y_unit: str | None
    labels: list[str] | None
    samples: list[str] | None = None


class Plot(BaseModel):
    points: list[Point]
    explained: list[float]
    curves: Curves | None
    flags: list[Flag]
    sample: str | None
    spectra: list[Replicate]
    problem: str | None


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
    spectrum_id: Annotated[list[str] | None, Query(max_length=MOST_AT_ONCE)] = None,
    after: Annotated[int, Query(ge=0, le=MAX_SERIAL)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_AT_ONCE)] = MOST_AT_ONCE,
) -> Any:
    """The labels in force, oldest first. `spectrum_id` may be repeated."""
    rows = labels.page(service.database, dataset, spectrum_id or [], after, limit)
    return {"labels": [row._asdict() for row in rows], "next": rows[-1].seq if rows else after}


@router.get("/datasets/{dataset}/samples", response_model=SamplePage)
def list_dataset_samples(
    dataset: DatasetName,
    service: TheService,
    _: Viewer,
    label: str | None = None,
    search: Annotated[str | None, Query(max_length=1000, description="A part of the sample id.")] = None,
    excluded: Annotated[bool, Query(description="Only those with an excluded spectrum.")] = False,
    start: Annotated[int, Query(ge=0, le=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_AT_ONCE)] = 25,
) -> Json:
    """In the order of their ids."""
    wanted = {"label": label, "search": search, "excluded": excluded}
    return Json(views.sample_page(service.database, dataset, start, limit, **wanted))


@router.get("/datasets/{dataset}/plot", response_model=Plot)
def plot_dataset(
    dataset: DatasetName,
    service: TheService,
    _: Viewer,
    sample: str | None = None,
    spectrum_id: str | None = None,
) -> Json:
    """Scores and curves of a draw from the set, what training flagged, and the spectra of one sample."""
    return Json(views.plot(service.database, dataset, sample, spectrum_id))


@router.post("/datasets/{dataset}/changes", response_model=Dataset)
def change_dataset(dataset: DatasetName, change: Change, service: TheService, caller: Manager) -> Any:
    """Relabel, regroup, exclude or include samples or single spectra."""
    editing.apply(service.database, dataset, change, caller.name)
    return get_dataset(dataset, service, caller)


@router.post("/datasets/{dataset}/archive", response_model=Dataset)
def archive_dataset(
    dataset: DatasetName, service: TheService, caller: Manager, why: Reason | None = None
) -> Any:
    """It can still be read, but neither changed nor trained on."""
    datasets.set_archived(service.database, dataset, True, caller.name, why.reason if why else None)
    return get_dataset(dataset, service, caller)


@router.post("/datasets/{dataset}/restore", response_model=Dataset)
def restore_dataset(
    dataset: DatasetName, service: TheService, caller: Manager, why: Reason | None = None
) -> Any:
    datasets.set_archived(service.database, dataset, False, caller.name, why.reason if why else None)
    return get_dataset(dataset, service, caller)
