"""A data set's quantities: the name and unit of each. Their values are kept with the members."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from specsort.store.database import reads, upsert
from specsort.store.members import PRESENT, batches, datasets, members, quantities_of
from specsort_models.errors import DataError, LimitError
from specsort_models.spectra import MAX_QUANTITIES, name_key

LONGEST_NAME = 64
Units = Mapping[str, str | None]


@reads
def units_of(connection: sa.Connection, dataset: str) -> dict[str, str | None]:
    """Of those that have a value."""
    return {name: own["unit"] for name, own in quantities_of(connection, dataset).items() if own["held"]}


def spellings(connection: sa.Connection, dataset: str, given: Units) -> dict[str, str]:
    """What the set calls each of these. Values in another unit are refused, never converted."""
    held = units_of(connection, dataset)
    known, names = {name_key(name): name for name in held}, {}
    for name, unit in given.items():
        if max(len(name), len(unit or "")) > LONGEST_NAME:
            raise LimitError(f"A quantity's name or unit may have at most {LONGEST_NAME} characters.")
        names[name] = own = known.setdefault(name_key(name), name)
        if unit and (before := held.get(own)) and _unit_key(before) != _unit_key(unit):
            raise DataError(f"The data set has {own} in {before}, and these values are in {unit}.")
    if len(known) > MAX_QUANTITIES:
        raise LimitError(f"A data set may have at most {MAX_QUANTITIES} quantities.")
    return names


def declare(connection: sa.Connection, dataset: str, units: Units) -> None:
    """Before their values are saved. A unit keeps its spelling, since limits are matched by it."""
    if units:
        found = quantities_of(connection, dataset)
        for name, unit in units.items():
            own = found.setdefault(name, {"unit": None, "samples": 0, "held": 0})
            own["unit"] = (own["held"] and own["unit"]) or unit
        upsert(connection, datasets, name=dataset, quantities=found)


def of_samples(connection: sa.Connection, dataset: str, samples: list[str]) -> list[sa.Row[Any]]:
    """The `sample`, `excluded` and `quantities` of each of their spectra."""
    query = sa.select(*members.c["sample", "excluded", "quantities"]).filter_by(dataset=dataset)
    chosen = (query.where(PRESENT, members.c.sample.in_(some)) for some in batches(samples))
    return [row for some in chosen for row in connection.execute(some)]


def sample_ids(connection: sa.Connection, dataset: str) -> list[str]:
    query = sa.select(members.c.sample).filter_by(dataset=dataset).where(PRESENT).distinct()
    return sorted(connection.scalars(query))


def _unit_key(unit: str) -> str:
    return "".join(unit.casefold().split())
