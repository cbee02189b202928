"""On the hub, a box's names start with its own, and its records may refer only to its own."""

from collections.abc import Collection

import sqlalchemy as sa

from specsort.edge.batches import Row
from specsort.store import forwarding
from specsort.store.results import results
from specsort.store.spectra import arrivals, spectra
from specsort_models.errors import DataError


def mark(box: str, row: Row) -> None:
    """The actor, which is marked even where there is none, also tells whose row it is."""
    if "actor" in row:
        row["actor"] = f"{box}/{row['actor'] or ''}"
    if row.get("instrument") is not None:
        row["instrument"] = f"{box}/{row['instrument']}"


def resolve(connection: sa.Connection, box: str, table: sa.Table, ids: Collection[str]) -> dict[str, str]:
    """The hub's id for each of the box's, which differs only for a repeat."""
    resolved = {id_: id_ for id_ in ids} | forwarding.first_ids(connection, box, ids)
    if table is spectra:
        owners = sa.select(spectra.c.id, arrivals.c.actor).join_from(spectra, arrivals)
    elif table is results:
        owners = sa.select(results.c.id, arrivals.c.actor).join_from(results, spectra).join(arrivals)
    else:
        owners = sa.select(table.c.id, table.c.actor)
    rows = connection.execute(owners.where(table.c.id.in_(resolved.values()))) if ids else ()
    own = {id_ for id_, actor in rows if actor and actor.startswith(f"{box}/")}
    if others := set(resolved.values()) - own:
        raise DataError(f"It refers to {min(others)}, which is not among this box's {table.name} on the hub.")
    return resolved
