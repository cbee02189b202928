"""What a model was made from. It grows with the data, so it lies beside the manifest, not in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from specsort_models.spectra import Spectra


@dataclass(frozen=True)
class Source:
    """A file, with the SHA-256 of its bytes in hex."""

    name: str
    sha256: str


@dataclass(frozen=True)
class Exclusion:
    """A sample, or some of its spectra, that training did without."""

    sample: str
    label: str
    reason: str
    spectra: int = 1


@dataclass(frozen=True)
class Sample:
    """A recorded sample id. Those of one `group` were on one side of every split."""

    id: str
    label: str
    spectra: int
    group: int


@dataclass(frozen=True)
class Origin:
    """What the caller of a training knows, and the spectra do not tell.

    Attributes:
        trained_by: by default, the operating system's user.
        sources: by default, the files that the spectra were read from.
        exclusions: what the caller leaves out.
        omitted: the rows of those, if they are among the spectra. They only help to find replicates.
    """

    trained_by: str | None = None
    sources: Sequence[Source] | None = None
    exclusions: Sequence[Exclusion] = ()
    omitted: Sequence[int] = ()


class Provenance(BaseModel, frozen=True):
    sources: list[Source]
    samples: list[Sample]
    exclusions: list[Exclusion]


def sources_of(spectra: Spectra) -> list[Source]:
    """The files that the metadata name with a hash."""
    found = dict.fromkeys(
        ("/".join(filter(None, (entry.get("folder"), entry.get("file")))), entry["sha256"])
        for entry in spectra.metadata
        if "sha256" in entry
    )
    return [Source(*source) for source in found]
