"""What the name of an export says about its sample."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

_GUID = r"\{?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?"
_MOMENT = r"20\d\d[-_.]?\d\d[-_.]?\d\d[t _-]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?"
# What tells the exports of one sample apart. Not -2 or -B, which as often make another sample's id.
_ENDING = re.compile(rf"(?:[ _-]*(?:{_GUID}|{_MOMENT})|_\d{{1,2}}|_0\d{{2,3}}| #\d+| ?\(\d{{1,2}}\))$")
_SERIALS = re.compile(rf"{_GUID}|{_MOMENT}")
_BARE_COUNTER = re.compile(r"0\d+|\d{1,2}")
# What instruments' programs call a file when nobody has named it.
_STOCK_WORDS = {
    *("sample", "samples", "spectrum", "spectra", "spec", "scan", "scans", "measurement", "measurements"),
    *("meas", "run", "result", "results", "export", "exports", "data", "output", "out", "file", "table"),
    *("last", "latest", "current", "new", "auto", "autosave", "default", "untitled", "unnamed", "offline"),
    *("column", "hadamard", "ftir", "nir", "ir"),
}


def readings(name: str) -> list[str]:
    """The sample ids that a name can stand for, longest first: S-1_2 is s-1_2, or a replicate of s-1."""
    found = [name.strip().casefold()]
    # One number at most, or 2_3_1 would be a replicate of 2.
    numbered = False
    while (ending := _ENDING.search(found[-1])) and ending.start():
        is_number = not (_SERIALS.search(ending[0]) or "#" in ending[0])  # the reader numbers rows with #
        if numbered and is_number:
            break
        numbered |= is_number
        found.append(found[-1][: ending.start()])
    return found


def shape(name: str) -> str:
    """The same for names that differ only in their numbers."""
    return re.sub(r"\d+", lambda digits: "0" if re.match(r"0\d", digits[0]) else "1", name.casefold())


@dataclass(frozen=True)
class ExportName:
    # The sample id that the reader found: in the file, or else in its name.
    given: str
    # Within the watched folder.
    path: str
    # Whether the id is one that the instrument's program wrote into the file.
    embedded: bool = False

    @property
    def ids(self) -> list[str]:
        """Its readings. The reader takes CAB_2024.asp for a replicate of CAB, so the whole stem is one."""
        stem, given = readings(PurePosixPath(self.path).stem), readings(self.given)
        return list(dict.fromkeys(stem[:1] + given)) if stem[0].startswith(f"{given[0]}_") else given

    @property
    def file_ids(self) -> list[str]:
        return readings(PurePosixPath(self.path).stem)

    @property
    def is_at_odds(self) -> bool:
        """MicroLab can write the id of the previous measurement into an SPC file that it names rightly."""
        by_name = ExportName(PurePosixPath(self.path).stem, self.path)
        return self.embedded and set(self.ids).isdisjoint(by_name.ids) and not by_name.is_stock

    @property
    def folders(self) -> list[str]:
        return [part.casefold() for part in PurePosixPath(self.path).parent.parts]

    @property
    def is_stock(self) -> bool:
        """Whether it is only a GUID, a time, a counter, or such words as "Sample" and "last"."""
        name = _SERIALS.sub("", self.given.casefold()).strip(" _-")
        words = re.findall(r"[^\W\d_]+", name)
        if words:
            return _STOCK_WORDS.issuperset(words)
        # A number that is not the file's whole name, as in 2_0001.asp, is a sample id.
        return not name or (
            self.given == PurePosixPath(self.path).stem and bool(_BARE_COUNTER.fullmatch(name))
        )


class Learnt:
    """Names that people have attached to several samples, in a way that no sample id would be."""

    def __init__(self, attached: Iterable[tuple[str, str]]) -> None:
        """`attached` holds pairs of sample id and name."""
        pairs = {(sample, readings(name)[-1]) for sample, name in attached}
        self._fixed = {base for base, count in Counter(base for _, base in pairs).items() if count > 1}
        # Numbers are a counter where one sample had two of them, and another sample had one too.
        per_sample = Counter((shape(base), sample) for sample, base in pairs)
        users = Counter(form for form, _ in per_sample)
        self._counters = {form for (form, _), count in per_sample.items() if count > 1 and users[form] > 1}

    def names_nothing(self, name: str) -> bool:
        base = readings(name)[-1]
        return base in self._fixed or shape(base) in self._counters
