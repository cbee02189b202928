"""The `.dat` files of TI's GUI: a scan's blob, followed by its reference's."""

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.absorbance import absorbance, as_spectra
from specsort_drivers.nirscan.scan import BLOB_SIZE, Scan
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit

_OLD_BLOB_SIZE = 3732


def read(data: bytes, options: ReadOptions) -> list[Spectra]:
    """Absorbance; or counts, where the file holds no reference."""
    is_old = len(data) == _OLD_BLOB_SIZE or data.startswith(tpl.MAGIC, _OLD_BLOB_SIZE)
    size = _OLD_BLOB_SIZE if is_old and not data.startswith(tpl.MAGIC, BLOB_SIZE) else BLOB_SIZE
    if len(data) > 2 * size:
        raise ReadError(f"A NIRscan .dat file has {2 * size} bytes, but this one has {len(data)}.")
    if len(data) not in (size, 2 * size):
        raise IncompleteFileError(f"The file ends early, after {len(data)} of {2 * size} bytes.")
    sample = Scan.decode(data[:size])
    y, unit = sample.counts.astype(float), YUnit.INTENSITY
    if data[size:]:
        y, unit = absorbance(sample, Scan.decode(data[size:])), YUnit.ABSORBANCE
    metadata = [sample.raw.metadata()]
    return [as_spectra(sample.wavelengths, y, unit, metadata=metadata, simulated=sample.simulated)]
