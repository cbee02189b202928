"""`specsort doctor`'s check of a box's link to its hub."""

from collections.abc import Iterator
from contextlib import closing

from specsort.client import ServiceError
from specsort.edge.hub_client import HubClient
from specsort.findings import Finding
from specsort.settings import Settings

_NEW_KEY = "On the hub run `specsort keys create NAME --role edge`, and set hub_key to what it prints."
_CURES = {
    None: "Check hub_url, the network, and that the hub is running. Results wait on this box meanwhile.",
    401: _NEW_KEY,
    403: _NEW_KEY,
    404: "Check that hub_url is the hub's address, without a path of its own.",
}
_UNTRUSTED = (
    "Set hub_ca to the certificate of the authority that signed the hub's, and use a name that it lists."
)


def examine_link(settings: Settings, models: set[str]) -> Iterator[Finding]:
    """Adds the names of the assigned models to `models`."""
    with closing(HubClient(settings)) as hub:
        try:
            instructions = hub.instructions()
        except ServiceError as error:
            cure = _UNTRUSTED if "CERTIFICATE_VERIFY_FAILED" in str(error) else _CURES.get(error.status, "")
            yield Finding("problem", f"{str(error).rstrip('.')}. {cure}".strip())
            return
    models.update(assigned.name for assigned in instructions.models)
    listed = ", ".join(f"{assigned.name} version {assigned.version}" for assigned in instructions.models)
    yield Finding(
        "ok", f"{hub.url} knows this box as {instructions.box}, and assigns it {listed or 'no model'}."
    )
    if instructions.refused:
        where = f"GET /api/v1/boxes/{instructions.box} there says why"
        yield Finding("warning", f"It has refused {instructions.refused:,} of this box's records; {where}.")
