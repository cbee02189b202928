"""The real files, and the vendor's own numbers for them, read without any of our code."""

import numpy as np

from tests.support import DATA

FOLDER = DATA / "nirscan"
DRINKS = {"applejuice": "applejuice", "milk": "originalmilk", "water": "water"}
PAIRS = ["ti_column_textile", *(f"ti_hadamard_{drink}" for drink in DRINKS)]


def dat(name):
    return (FOLDER / f"{name}.dat").read_bytes()


def vendor_columns(name):
    """Wavelength, absorbance, reference and sample."""
    lines = (FOLDER / f"{name}.csv").read_text("utf-8-sig").splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("Wavelength (nm),"))
    return np.loadtxt(lines[start + 1 :], delimiter=",", unpack=True)
