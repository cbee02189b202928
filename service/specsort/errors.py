"""Errors of the service, each with the HTTP status that reports it."""

from collections.abc import Mapping, Sequence
from typing import Any

from specsort_models.errors import SpecsortError


class ConfigError(SpecsortError):
    """Settings, or a database, that the service cannot start with."""


class RequestError(SpecsortError):
    status = 400


class UnauthorizedError(RequestError):
    status = 401


class ForbiddenError(RequestError):
    status = 403


class NotFoundError(RequestError):
    status = 404


class ConflictError(RequestError):
    status = 409


class ArchiveError(ConflictError):
    """An archive file is needed, and is away or damaged."""


class DroppedError(ArchiveError, NotFoundError):
    """A box dropped it once its hub had it."""

    status = 410


class UnavailableError(RequestError):
    """Nothing was acknowledged, and the same request may work later."""

    status = 503


class UnusableModelError(UnavailableError):
    """The active version cannot be loaded here, as when a newer replica wrote it."""


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's faults, in one line."""
    return "; ".join(map(_describe_fault, faults[:3]))


def _describe_fault(fault: Mapping[str, Any]) -> str:
    place = ".".join(map(str, fault["loc"])) or "body"
    text: str = fault["msg"].removeprefix("Value error, ")
    # Our own rules about several fields name those themselves.
    return text if place == "body" and fault["type"] == "value_error" else f"{place}: {text}"
