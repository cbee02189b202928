"""An export reads the same after one of its kind as it does alone."""

import numpy as np
import pytest

from specsort_drivers.formats import ReadOptions, read_bytes, read_files
from specsort_drivers.formats.tables import precedent, text
from specsort_models.errors import DataError

X = 900 + 2.5 * np.arange(60)
KINDS = [
    ("", "{:.6e},{:.6e}\r\n"),
    ("XLabel,Wavenumber\nYLabel,Transmittance\nFileType,T\nDisplayDirection,20300\n", "{:.4f},{:.5f}\n"),
    ("nm;Reflectance\n", "{:.1f};{:.4f}\n"),
    ("Wavelength\tcounts\n", "{:.2f}\t{:.4f}\n"),
    ("", "  {:.2f}   {:.6f}\n"),
    ("x, y\n", "{:.2f}, {:.6f}\n"),
]
SLIPS = [b"", b",", b";", b".", b" ", b"\t", b"\n", b"\r", b'"', b"-", b"7", b"e", b"nan", b"\n\n", b"\xb5"]


def export(kind, y, x=X):
    titles, row = kind
    written = titles + "".join(map(row.format, x, y))
    return (written.replace(".", ",") if ";" in row else written).encode()


def outcome(data, options):
    try:
        parts = read_bytes(data, "f", options)
    except DataError as error:
        return repr(error)
    return [(part.x.tobytes(), part.y.tobytes(), part.x_unit, part.y_unit, part.metadata) for part in parts]


def others(kind, random, slips):
    y = random.uniform(0.1, 1, len(X))
    whole = export(kind, y)
    yield from (whole, whole[:-3], whole + b"Total,7\n", whole.replace(b"Transmittance", b"Absorbance"))
    yield from (export(kind, values) for values in (90 * y, X / 999, X, X[::-1], 0 * y))
    yield from (export(kind, y, x) for x in (X[:-1], X[::-1], X + (X > 1000)))
    yield export((kind[0], kind[1].replace("4f}\n", "3f}\n")), 1 + 90 * y)
    for _ in range(slips):
        at = random.integers(len(whole))
        yield whole[:at] + SLIPS[random.integers(len(SLIPS))] + whole[at + random.integers(3) :]


@pytest.mark.parametrize("kind", [*KINDS, ("XLabel,Wavenumber\n", "{:.4f},{:.5f}\n")])
def test_a_file_that_differs_is_read_as_if_alone(kind, monkeypatch, slips=30):
    random, options = np.random.default_rng(0), ReadOptions()
    read_bytes(export(kind, random.uniform(0.1, 1, len(X))), "f")
    first = precedent._last
    for data in others(kind, random, slips):
        monkeypatch.setattr(precedent, "_last", None)
        alone = outcome(data, options)
        monkeypatch.setattr(precedent, "_last", first)
        assert outcome(data, options) == alone


@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_has_its_layout_searched_once(kind, monkeypatch):
    searches, search = [], text.find_layout
    monkeypatch.setattr(precedent, "_last", None)
    monkeypatch.setattr(text, "find_layout", lambda *given: searches.append(1) or search(*given))
    y = np.random.default_rng(0).uniform(0.1, 1, (5, len(X))).round(4)
    spectra = read_files((f"{at}.csv", export(kind, row)) for at, row in enumerate(y))
    np.testing.assert_equal(spectra.y, y)
    assert len(searches) == 1
