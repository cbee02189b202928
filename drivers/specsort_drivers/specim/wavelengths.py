"""Band centres, which a camera does not know: they come from its calibration pack."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from specsort_drivers.specim.cube import is_header
from specsort_drivers.specim.header import MAX_HEADER_BYTES, read_header
from specsort_models.errors import InstrumentError, ReadError
from specsort_models.units import Floats

# Unbinned bands, and a polynomial in the row that fits the headers of several units to 0.006 nm.
_NOMINAL = {
    "FX10": (448, (397.0111, 1.3075794, 1.152053e-4)),
    "FX17": (224, (935.6061, 3.4557454, 2.81327e-4)),
}


def nominal_wavelengths(model: str, binning: int) -> Floats | None:
    """The grid that cameras of this model share while their image correction is on."""
    if (known := _NOMINAL.get(model[:4].upper())) is None:
        return None
    rows, polynomial = known
    centres: Floats = np.polynomial.Polynomial(polynomial)(np.arange(rows))
    return np.asarray(centres.reshape(-1, binning).mean(axis=1))


def check_camera(pack: Path | None, corrected: bool | None, window_top: int | None) -> None:
    """Refuse a camera whose rows are not where the pack, or else the usual grid, has them."""
    # Specim supplies two packs, and only their names tell them apart.
    if pack is None or pack.suffix.casefold() == ".scp":
        for_corrected = pack is None or "FX" in pack.name.upper()
        if for_corrected and corrected is False:
            raise InstrumentError(
                f"The camera's image correction is off, so {pack.name if pack else 'the usual wavelengths'} "
                "would be wrong. Switch AberCorrection_Enable on, as it is from the factory, or set "
                "calibration_pack to the pack without FX in its name."
            )
        if corrected and not for_corrected:
            raise InstrumentError(
                "The camera's image correction is on, so calibration_pack must be the pack with FX in its "
                "name. If this one was renamed, give it back its name."
            )
        return
    calibrated = read_header(pack).window_top if is_header(pack) else None
    if None not in (calibrated, window_top) and calibrated != window_top:
        raise InstrumentError(
            f"The camera's OffsetY is {window_top}, but {pack.name} has its wavelengths for {calibrated}. "
            "Restore the factory's OffsetY, or use a header that this camera recorded."
        )


def read_wavelengths(path: Path, binning: int = 1) -> Floats:
    """Centres in nm from a calibration pack (.scp), an ENVI header, or a list (.wls) of one band a line."""
    if is_header(path):
        if (listed := read_header(path).wavelengths) is None:
            raise ReadError(f"{path.name} lists no wavelengths.")
        return listed
    try:
        if path.suffix.casefold() == ".scp":
            return _parse(_from_pack(path, f"wlcal{binning}b.wls"), path.name)
        with path.open("rb") as file:
            return _parse(file.read(MAX_HEADER_BYTES + 1), path.name)
    except ReadError:
        raise
    except (
        OSError,
        EOFError,
        OverflowError,
        RuntimeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ReadError(f"{path} cannot be read as a calibration: {error}.") from error


def _from_pack(path: Path, wanted: str) -> bytes:
    with zipfile.ZipFile(path) as pack:
        for name in pack.namelist():
            if name.casefold().endswith(wanted):
                # Only for these two methods does `zipfile` stop unpacking at the size that it is asked for.
                if pack.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ReadError(f"{path.name} is packed in a way that no calibration is.")
                with pack.open(name) as member:
                    return member.read(MAX_HEADER_BYTES + 1)
    raise ReadError(f"{path.name} has no wavelengths for this spectral binning: {wanted} is not in it.")


def _parse(data: bytes, name: str) -> Floats:
    """The first number of each line; the second, where there is one, is the band's width."""
    if len(data) > MAX_HEADER_BYTES:
        raise ReadError(f"{name} lists its bands in more than the limit of {MAX_HEADER_BYTES >> 20} MiB.")
    firsts = re.findall(
        rb"^[ \t]*(\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)", data.removeprefix(b"\xef\xbb\xbf"), re.M
    )
    centres = np.array([float(first.replace(b",", b".")) for first in firsts])
    steps = np.diff(centres) if np.isfinite(centres).all() else np.zeros(1)
    if len(centres) < 2 or centres.min() < 100 or not ((steps > 0).all() or (steps < 0).all()):
        raise ReadError(f"{name} must list one band a line, in order, each beginning with its centre in nm.")
    return centres
