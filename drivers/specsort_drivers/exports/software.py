"""The habits of each instrument's software."""

from pathlib import PurePosixPath

from specsort_drivers.formats import parse_file_name


class ExportSoftware:
    """Any program that writes one file, or twins of one name, for each measurement."""

    # The unit of an axis that states none.
    x_unit: str | None = None
    # Of twins that are found together, the earliest of these is kept as the original.
    preferred_suffixes: tuple[str, ...] = ()
    # How far twins' values may differ: rounding to four decimals, which is below a replicate's noise.
    twin_tolerance = 6e-5

    def ignores(self, name: str) -> bool:
        return parse_file_name(name).is_companion

    def stem(self, path: str) -> str:
        """What the twins of one measurement share."""
        return str(PurePosixPath(path).parent / parse_file_name(path).stem).casefold()

    def preference(self, path: str) -> int:
        suffixes = (*self.preferred_suffixes, PurePosixPath(path).suffix.lower())
        return suffixes.index(suffixes[-1])


class MicroLab(ExportSoftware):
    """The Agilent Cary 630's."""

    x_unit = "cm-1"
    preferred_suffixes = (".a2r", ".asp", ".spc")


class ThermoResult(ExportSoftware):
    """The Thermo Antaris II's."""

    x_unit = "cm-1"
    preferred_suffixes = (".spa", ".spc")
