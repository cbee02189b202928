"""The ways in which talking to a NIRscan fails."""

from specsort_models.errors import InstrumentError


class LinkError(InstrumentError):
    """The device cannot be reached; the connection has to be opened anew."""


class LostReplyError(LinkError):
    """A reply that did not come, or came damaged. The command may have run."""


class RefusedError(InstrumentError):
    """A command that the device answered with an error, and did not run."""


class ScanError(InstrumentError):
    """A scan that gave no usable spectrum, on a connection that still works."""
