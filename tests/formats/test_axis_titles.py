"""A title that names the axis stands over the second column, which may be as smooth as an axis."""

import numpy as np
import pytest

from specsort_drivers.formats import read_files

X = np.linspace(900, 1700, 120).round(2)
RISE = np.linspace(0, 1, len(X)) ** 1.2
SMOOTH = [(low + span * RISE).round(5) for low, span in ((0.2, 0.5), (90, -50), (2000, 5000))]


def read(titles, *columns):
    rows = "".join(",".join(map(str, row)) + "\n" for row in np.transpose(columns))
    return read_files([("f.csv", (titles + rows).encode())])


@pytest.mark.parametrize(
    "titles",
    [
        "XLabel,Wavenumber\n",
        "XLabel,Wavenumber\nYLabel,Absorbance\n",
        "YLabel,Absorbance\nXLabel,Wavenumber\n",
        "X axis,nm\n",
        "Units,nm\n",
        "Units,nm\nScans,\n",
        "Sample,NM\n",
    ],
)
def test_smooth_values_under_a_title_are_no_axis(titles):
    for y in SMOOTH:
        for rows in [y], [y, y[::-1]]:
            spectra = read(titles, X, *rows)
            np.testing.assert_equal((spectra.x, spectra.y), (X, np.array(rows)))


@pytest.mark.parametrize("titles", ["Counts,Wavelength\n", "y,x\n", "Lot 7,nm\n"])
def test_a_heading_still_finds_the_axis_in_the_second_column(titles):
    for y in SMOOTH:
        spectra = read(titles, y, X)
        np.testing.assert_equal((spectra.x, spectra.y[0]), (X, y))
