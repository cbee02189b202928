"""Errors of the service, each with the HTTP status that reports it."""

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


class UnavailableError(RequestError):
    """Nothing was acknowledged, and the same request may work later."""

    status = 503
