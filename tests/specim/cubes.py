"""Small captures for the tests, written without the code under test."""

import functools

import numpy as np

import specsort
from specsort_drivers.simulators.belt import Belt
from tests.support import DATA

SPECIM = DATA / "specim"
_CODES = {"u1": 1, "i2": 2, "f4": 4, "f8": 5, "u2": 12}
_AXES = {"bil": (0, 1, 2), "bip": (0, 2, 1), "bsq": (1, 0, 2)}


def header_text(shape, dtype="<u2", interleave="bil", wavelengths=True, **fields):
    lines, bands, samples = shape
    dtype = np.dtype(dtype)
    if wavelengths is True:
        wavelengths = np.linspace(400, 1000, bands)
    rows = {"samples": samples, "lines": lines, "bands": bands, "interleave": interleave}
    rows |= {"data type": _CODES[dtype.str[1:]], "byte order": int(dtype.str[0] == ">")}
    if wavelengths is not None:
        rows["Wavelength"] = "{\n" + ",\n".join(map(str, wavelengths)) + "\n}"
    rows |= {key.replace("_", " "): value for key, value in fields.items()}
    return "ENVI\n" + "".join(f"{key} = {value}\n" for key, value in rows.items())


def write_cube(path, frames, interleave="bil", **fields):
    """`frames` is (lines, bands, samples), and `path` the data file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(fields.get("header_offset", 0)) + frames.transpose(_AXES[interleave]).tobytes())
    path.with_suffix(".hdr").write_text(header_text(frames.shape, frames.dtype, interleave, **fields))
    return path


def counts(lines=6, bands=5, samples=7, seed=0):
    return np.random.default_rng(seed).integers(300, 4000, (lines, bands, samples)).astype("<u2")


def small_belt(seed=0, **options):
    """96 columns x 56 bands, with a row of four fruit every 24 lines."""
    return Belt(columns=96, binning=8, seed=seed, **options)


def labels_on(belt, rows):
    return [item.label for row in range(rows) for item in belt.row(row)]


@functools.cache
def belt_model():
    """Trained on region means."""
    return specsort.train(small_belt(99).training_set(20), "pca-lda")
