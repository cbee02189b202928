import copy

import pytest


@pytest.fixture(autouse=True)
def unused_belt(request, monkeypatch):
    """A belt's noise goes on from frame to frame, so a shared one would depend on the tests' order."""
    if hasattr(request.module, "BELT"):
        monkeypatch.setattr(request.module, "BELT", copy.deepcopy(request.module.BELT))
