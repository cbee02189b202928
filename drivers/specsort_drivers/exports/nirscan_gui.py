"""The habits of TI's and InnoSpectra's GUIs, which save each scan as several files."""

from specsort_drivers.exports.software import ExportSoftware


class NirscanGui(ExportSoftware):
    x_unit = "nm"
    preferred_suffixes = (".dat", ".csv")
    # The vendor's Hadamard decoding can be one count off ours, which tells at the darkest points.
    twin_tolerance = 0.01

    def ignores(self, name: str) -> bool:
        return name.lower().endswith((".jdx", "_average.csv", "_combined.csv")) or super().ignores(name)
