"""Knowing a request that is sent again."""

from typing import Annotated

from fastapi import Header

from specsort.store.keys import Caller
from specsort_models.errors import DataError

_MAX_KEY_LENGTH = 255

IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A request repeated with the same key is stored once."),
]


def arrival_key(caller: Caller, idempotency_key: str | None) -> str | None:
    """An Idempotency-Key as the store knows it. Two callers may use the same one."""
    if idempotency_key and len(idempotency_key) > _MAX_KEY_LENGTH:
        raise DataError(f"An Idempotency-Key may have at most {_MAX_KEY_LENGTH} characters.")
    return f"request\n{caller.name}\n{idempotency_key}" if idempotency_key else None
