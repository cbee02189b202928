"""Errors whose message is written for the user: it names the cause and, where there is one, the cure."""


class SpecsortError(Exception):
    """Base of every error that specsort raises on purpose."""


class DataError(SpecsortError, ValueError):
    """Spectra, labels or options that cannot be used as given."""


class AxisError(DataError):
    """An axis or unit that cannot be brought onto the model's."""


class LimitError(DataError):
    """Input past a stated limit."""


class ReadError(DataError):
    """A file that cannot be read as spectra."""


class IncompleteFileError(ReadError):
    """A file that ends early: cut off, or still being written."""


class RecipeError(DataError):
    """A recipe that is malformed or does not suit the data."""


class ModelFileError(DataError):
    """A model file that is damaged, inconsistent or of an unknown version."""


class TransferError(DataError):
    """Standards that are too few, or do not help."""


class NeedlessTransferError(TransferError):
    """Standards which show that the model suits their instrument as it is."""


class InstrumentError(SpecsortError):
    """An instrument that is missing, busy or failed to measure."""


class OutlierWarning(UserWarning):
    """A training spectrum that was left out."""
