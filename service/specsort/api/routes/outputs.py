"""How the outputs are doing, and a manager's test, replay and skip. No route changes where events go."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.filters import MOMENT, parse_moment
from specsort.api.schemas import Justification, NameInPath, Reason
from specsort.outputs.states import OutputState

router = APIRouter(tags=["outputs"])


class OutputList(BaseModel):
    outputs: list[OutputState]


class TestOutcome(BaseModel):
    delivered: bool
    error: str | None


class Replay(Reason):
    since: str = Field(description=MOMENT)


class Skip(Justification):
    event: str = Field(description="The id of the output's `next_event`.")


@router.get("/outputs")
def list_outputs(service: TheService, _: Viewer) -> OutputList:
    return OutputList(outputs=service.outputs.states())


@router.get("/outputs/{name}")
def get_output(name: NameInPath, service: TheService, _: Viewer) -> OutputState:
    return service.outputs.state(name)


@router.post("/outputs/{name}/test")
def test_output(name: NameInPath, service: TheService, caller: Manager) -> TestOutcome:
    """Send one event of the type `test`, and wait for the receiver's answer."""
    error = service.outputs.send_test(name, caller.name)
    return TestOutcome(delivered=error is None, error=error)


@router.post("/outputs/{name}/replay")
def replay_output(name: NameInPath, replay: Replay, service: TheService, caller: Manager) -> OutputState:
    """Send the events from a time on again, with their first ids."""
    return service.outputs.replay(name, parse_moment("since", replay.since), caller.name, replay.reason)


@router.post("/outputs/{name}/skip")
def skip_event(name: NameInPath, skip: Skip, service: TheService, caller: Manager) -> OutputState:
    """Give up the one event that a receiver keeps refusing."""
    return service.outputs.skip(name, skip.event, caller.name, skip.reason)
