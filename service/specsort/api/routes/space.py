"""Free space, and the days left."""

from fastapi import APIRouter

from specsort.api.access import TheService, Viewer
from specsort.disk import space

router = APIRouter(tags=["monitoring"])


@router.get("/space")
def get_space(service: TheService, _: Viewer) -> space.Space:
    return space.measure(service.settings.data_dir, service.database)
