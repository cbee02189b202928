"""The files that a vendor's GUI would save for one simulated scan."""

import numpy as np

from specsort_drivers.nirscan.configuration import Configuration, Section
from specsort_drivers.nirscan.scan import Scan
from specsort_drivers.simulators.nirscan.optics import Optics

HEADER = """Method:,Column 1,,
Host Date-Time:,1/1/24 @ 12:0:0,,
Serial Number:,SIM0001,,
System Temp (C):,30.5,,
Scan Config Name:,Column 1,,
Digital Resolution:,228,,
"""


def gui_files(stem, seed=0):
    optics = Optics("SIM0001", seed)
    optics.sample = lambda nm: 0.4 + 0.2 * np.sin(nm / 70 + seed)
    blob = optics.blob(optics.expose(Configuration("Column 1", (Section(),)), 6, 64))
    sample, white = Scan.decode(blob), Scan.decode(optics.factory_reference).counts
    columns = {
        "Absorbance (AU)": -np.log10(sample.counts / white),
        "Reference Signal (unitless)": white,
        "Sample Signal (unitless)": sample.counts,
        "Reflectance (unitless)": sample.counts / white,
    }

    def table(*headings, above=""):
        rows = zip(sample.wavelengths, *(columns[heading] for heading in headings), strict=True)
        lines = [
            ",".join(["Wavelength (nm)", *headings]),
            *(",".join(f"{v:.6f}" for v in row) for row in rows),
        ]
        return (above + "\n".join(lines) + "\n").replace("\n", "\r\n").encode()

    return {
        f"{stem}.dat": blob + optics.factory_reference,
        f"{stem}.csv": table(*list(columns)[:3], above=HEADER),
        f"{stem}_a.csv": table("Absorbance (AU)"),
        f"{stem}_i.csv": table("Sample Signal (unitless)"),
        f"{stem}_r.csv": table("Reflectance (unitless)"),
    }
