"""The model file's container: a zip of two JSON files and `.npy` arrays, read without trusting it.

- `manifest.json`: `format_version`, the outputs, recipe, notes, classes, units, validation figures and
  outliers, whether the data was simulated, and when and by whom it was trained.
- `provenance.json`, `fingerprints/`: the sources, samples and exclusions, and what tells a training spectrum.
- `axis/`: the axis and the points in use.
- `gate/`, `projection/`: the gate and the folded rows, which all outputs share.
- `outputs/N/`: an output's head, which is what does not fold. For classes also its temperatures,
  `min_confidence` and test of fit (`conformity/`); for a quantity its range and margins (`interval/`).
- `class_profiles/`: class means, deviations and score-plot positions, for `explain`.
- `probes/`: seven mixtures of training spectra and their answers, which loading must repeat.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from pydantic import ValidationError

from specsort_models.errors import ModelFileError
from specsort_models.model.provenance import Provenance
from specsort_models.model.version1 import manifest_fields, version1_array
from specsort_models.npy_header import read_header
from specsort_models.runtime.manifest import FORMAT_VERSION, Manifest
from specsort_models.runtime.part import Part

MAX_BYTES = 256 * 2**20
MAX_MANIFEST_BYTES = 4 * 2**20
_MANIFEST, _PROVENANCE = "manifest.json", "provenance.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError)
_P = TypeVar("_P", bound=Part)


def pack(manifest: Manifest, provenance: Provenance | None, parts: Mapping[str, Part]) -> bytes:
    """One trained model always gives the same bytes: entries carry no date."""
    buffer, current = io.BytesIO(), manifest.model_copy(update={"format_version": FORMAT_VERSION})
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), current.model_dump_json(indent=1))
        if provenance:
            archive.writestr(zipfile.ZipInfo(_PROVENANCE), provenance.model_dump_json(), zipfile.ZIP_DEFLATED)
        for folder, part in parts.items():
            for name, array in part.arrays().items():
                with archive.open(zipfile.ZipInfo(f"{folder}/{name}.npy"), "w") as entry:
                    npy.write_array(entry, array, version=(1, 0), allow_pickle=False)
    check_size(buffer.tell())
    return buffer.getvalue()


def check_size(size: int, what: str = "model") -> None:
    limit = MAX_MANIFEST_BYTES if what == _MANIFEST else MAX_BYTES
    if size > limit:
        raise ModelFileError(f"The {what} takes {size / 2**20:,.0f} MiB; the limit is {limit // 2**20} MiB.")


class Archive:
    def __init__(self, data: bytes) -> None:
        check_size(len(data))
        if not data:
            raise ModelFileError("The model file is empty.")
        if not data.startswith(b"PK"):
            raise ModelFileError("This is not a specsort model file. Its name usually ends in .specsort.")
        with _reading("it is cut off or altered"):
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        check_size(sum(entry.file_size for entry in self._zip.infolist()), what="unpacked model")

        self.manifest = self._read_manifest()

    def _read_manifest(self) -> Manifest:
        with _reading(f"{_MANIFEST} cannot be read"):
            fields = json.loads(self._read(_MANIFEST))
            if (version := fields["format_version"]) == 1:
                fields = manifest_fields(fields, len(self._array("projection/offset.npy")))
            elif version != FORMAT_VERSION:
                raise ModelFileError(
                    f"The model file has format version {version!s:.20}, but this specsort reads up to "
                    f"version {FORMAT_VERSION}. Upgrade specsort."
                )
            try:
                return Manifest.model_validate_json(json.dumps(fields))
            except ValidationError as error:
                field = error.errors()[0]["loc"][:1]
                raise ModelFileError(
                    f"The model file is damaged: its manifest has invalid {''.join(map(str, field))}."
                ) from error

    def provenance(self) -> Provenance | None:
        """None for a model that was trained before its time of training was recorded."""
        if self.manifest.trained_at is None:
            return None
        with _reading(f"{_PROVENANCE} cannot be read"):
            return Provenance.model_validate_json(self._read(_PROVENANCE))

    def part(self, folder: str, kind: type[_P]) -> _P:
        read: Callable[[str], NDArray[Any]] = self._array
        if self.manifest.format_version == 1:
            read = partial(version1_array, read=read, classes=len(self.manifest.classes))
        return kind.from_arrays(lambda name: read(f"{folder}/{name}.npy"))

    def _array(self, name: str) -> NDArray[Any]:
        # `np.load` would allocate whatever size the header claims.
        with _reading(f"{name} cannot be read"):
            data = self._read(name)
            shape, order, dtype, start = read_header(data)
            return np.frombuffer(data, dtype, offset=start).reshape(shape, order=order).copy()

    def _read(self, name: str) -> bytes:
        if name not in self._zip.namelist():
            raise ModelFileError(
                f"The model file is damaged, or is another kind of zip file: it lacks {name}."
            )
        entry = self._zip.getinfo(name)
        check_size(entry.file_size, name)
        # Only for these two methods does `zipfile` stop unpacking at the size that it is asked for.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ModelFileError(f"The model file is damaged: {name} has an unsupported compression.")
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size)


@contextmanager
def _reading(problem: str) -> Iterator[None]:
    try:
        yield
    except ModelFileError:
        raise
    except (*_DAMAGE, KeyError, TypeError, ValueError) as error:
        raise ModelFileError(f"The model file is damaged: {problem}.") from error
