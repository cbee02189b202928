"""Jobs: long work that can be watched and cancelled."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.following import Limit

router = APIRouter(tags=["jobs"])


class Progress(BaseModel):
    done: int
    total: int
    what: str


class Job(BaseModel):
    id: str
    kind: str
    subject: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: Progress | None
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    created_by: str
    started_at: str | None
    finished_at: str | None


class JobList(BaseModel):
    jobs: list[Job]


@router.get("/jobs", response_model=JobList)
def list_jobs(service: TheService, _: Viewer, subject: str | None = None, limit: Limit = 50) -> Any:
    """Newest first. A job's subject is its model's name."""
    return {"jobs": service.jobs.newest(subject, limit)}


@router.get("/jobs/{job_id}", response_model=Job)
def get_job(job_id: str, service: TheService, _: Viewer) -> Any:
    return service.jobs.get(job_id)


@router.post("/jobs/{job_id}/cancel", response_model=Job)
def cancel_job(job_id: str, service: TheService, caller: Manager) -> Any:
    """A cancelled job adds nothing more. One that has succeeded or failed answers 409."""
    return service.jobs.cancel(job_id, caller.name)
