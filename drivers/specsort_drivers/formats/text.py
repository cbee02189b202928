"""Text tables."""

import csv

from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra


def read(data: bytes, options: ReadOptions) -> list[Spectra]:
    header, *rows = csv.reader(data.decode().splitlines())
    samples, labels = ([row[column] for row in rows] for column in (0, 1))
    return [Spectra(header[2:], [row[2:] for row in rows], samples=samples, labels=labels)]
