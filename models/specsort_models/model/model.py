"""A trained model as users hold it."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specsort_models.atomic_write import atomic_write
from specsort_models.errors import AxisError, DataError, ModelFileError
from specsort_models.model.archive import Archive, check_size, pack
from specsort_models.model.class_profiles import ClassProfiles
from specsort_models.model.fingerprints import Fingerprints
from specsort_models.model.probes import Probes
from specsort_models.model.provenance import Provenance
from specsort_models.runtime.align import Resampler
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.frozen import Axis, Frozen
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.heads import head_of_kind
from specsort_models.runtime.manifest import Manifest, OutputEntry, Quantity
from specsort_models.runtime.outputs import ClassOutput, Decision, Interval, QuantityOutput
from specsort_models.runtime.part import require
from specsort_models.runtime.projection import Projection
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.spectra import Spectra, as_floats, as_spectra, describe_axis
from specsort_models.spectra.frames import Frame, is_frame, row_names
from specsort_models.units import NEVER_CLASSIFIED, Floats, XUnit, convert_y

if TYPE_CHECKING:
    from specsort_models.camera import LineClassifier


class Model:
    """A frozen pipeline. An answer depends on the spectrum alone, and threads may share one model.

    Attributes:
        classes: class names, in the order of the membership columns.
        quantities: the names of its quantities.
        x, x_unit, y_unit: the ascending axis and the units of the training spectra.
        simulated: whether the training spectra were simulated.
        manifest: the recipe, notes and validation figures, and when and by whom it was trained.
        provenance: the sources, samples and exclusions; None if it was trained into a version 1 file.
    """

    def __init__(
        self,
        manifest: Manifest,
        frozen: Frozen,
        profiles: ClassProfiles,
        probes: Probes,
        provenance: Provenance | None = None,
        fingerprints: Fingerprints | None = None,
        sha256: str | None = None,
    ) -> None:
        self.provenance, self._fingerprints, self._sha256 = provenance, fingerprints, sha256
        self.manifest, self.frozen, self._profiles, self._probes = manifest, frozen, profiles, probes
        self.classes, self.simulated = manifest.classes, manifest.simulated
        self.quantities = [quantity.name for quantity in manifest.quantities]
        self.x, self.x_unit, self.y_unit = frozen.x, manifest.x_unit, manifest.y_unit

    def __repr__(self) -> str:
        outputs = ", ".join([*self.classes, *self.quantities])
        return f"Model({outputs}; {len(self.x)} points, {describe_axis(self.x, self.x_unit)})"

    def classify(self, spectra: Spectra | ArrayLike) -> Classification:
        """Judge `Spectra` or a frame on any axis that covers the model's, or (p,) or (n, p) on `self.x`."""
        simulated = self.simulated or (isinstance(spectra, Spectra) and spectra.simulated)
        answers = self.frozen.answer(self.align(spectra))
        rows = spectra.samples if isinstance(spectra, Spectra) else row_names(spectra)
        fit, outputs = self.frozen.classes.conformity, self.frozen.quantities
        return Classification(self.classes, answers, fit, simulated, rows, outputs)

    def align(self, spectra: Spectra | ArrayLike) -> Floats:
        """The (n, p) values on the model's axis and in its unit.

        Points that it crops away may be NaN.
        """
        if isinstance(spectra, Spectra):
            return self._convert(spectra)
        if is_frame(spectra):
            frame = Frame(spectra)
            if frame.x is not None:
                return self._convert(Spectra(frame.x, frame.y, x_unit=frame.x_unit))
            spectra = frame.y
        y = as_floats(spectra, "y")
        if y.ndim == 1:
            y = y[None]
        if y.ndim != 2:
            raise DataError(f"y must be one spectrum or a list of spectra, but it has {y.ndim} dimensions.")
        if y.shape[1] != len(self.x):
            raise AxisError(
                f"The spectrum has {y.shape[1]} points, but the model was trained on {len(self.x)} "
                f"({describe_axis(self.x, self.x_unit)}). Give its x axis too, and it will be resampled."
            )
        return y

    def explain(self, spectrum: Spectra | ArrayLike) -> dict[str, Any]:
        """The spectrum beside its nearest class, and the ranges that do not fit.

        It is JSON-ready, and what cannot be computed is None.

        Returns:
            x: the points that the model uses.
            spectrum: its values there, corrected for offset and scale.
            band: `class`, `mean`, `low` and `high` of the nearest class, corrected alike (two deviations).
            position, training: its place in the score plot, and each class's training places.
            misfits: ranges that the training spectra cannot account for: `from`, `to`, `peak`, `deviations`.
        """
        y = self.align(spectrum)
        if len(y) != 1:
            raise DataError(f"explain takes one spectrum, not {len(y)}.")
        return self._profiles.explain(self.frozen, self.classes or ["training"], y)

    def has_seen(self, spectra: Spectra | ArrayLike) -> NDArray[np.bool_]:
        """(n,) which of these were trained on.

        A model without provenance knows only seven of its spectra.
        """
        kept = self.frozen.kept
        known = self._fingerprints or Fingerprints.of(self._probes.spectra[:, kept])
        return known.matches(self.align(spectra).take(kept, axis=1))

    def importance(self) -> Floats:
        """(p,) from 0 to 1: how strongly each point varies with the class scores, or else the values."""
        importance = np.zeros(len(self.x))
        importance[self.frozen.kept] = self._profiles.importance
        return importance

    def transfer(self, standards: Spectra, original: Spectra | None = None) -> "Model":
        """This model, moved to the instrument or the season of `standards`.

        Args:
            standards: a few samples as the new instrument measures them. Without `original` they need
                their labels and reference values.
            original: the same samples as this model's instrument measures them, paired by sample id.

        Raises:
            TransferError: the standards are too few, or do not help.
        """
        from specsort_models.transfer import moving  # serving does without SciPy

        new, kept = as_spectra(standards), self.frozen.kept
        covered = moving.covered_by(new, self.x[kept], self.x_unit, paired=original is not None)
        y = self._convert(new, covered).take(kept, axis=1)
        if original is None:
            training = self._probes.spectra[:, kept]
            moved = moving.by_references(self.manifest, self.frozen, new, y, self._profiles.means, training)
        else:
            first = as_spectra(original)
            moved = moving.by_pairs(self.manifest, self.frozen, new, y, first, self.align(first), covered)
        parent = self._sha256 or hashlib.sha256(self.to_bytes()).hexdigest()
        manifest = moved.manifest(self.manifest, parent, new.simulated)
        probes = Probes.of(moved.frozen, self._probes.spectra)
        return Model(manifest, moved.frozen, self._profiles, probes, self.provenance, self._fingerprints)

    def suggest_standards(self, spectra: Spectra, count: int = 10) -> list[str]:
        """The ids of the samples among these that make the best standards, best first."""
        from specsort_models.transfer.suggesting import suggest

        spectra = as_spectra(spectra)
        return suggest(self.frozen, spectra, self.align(spectra), count)

    def for_camera(
        self, wavelengths: ArrayLike, dark: ArrayLike, white: ArrayLike | None = None, **options: Any
    ) -> "LineClassifier":
        """A `camera.LineClassifier` for raw frames; the references are (bands, columns)."""
        from specsort_models.camera import LineClassifier  # only a camera pays for its import

        return LineClassifier(self.manifest, self.frozen, wavelengths, dark, white, **options)

    def to_bytes(self) -> bytes:
        frozen = self.frozen
        parts = {
            "axis": frozen.axis,
            "gate": frozen.gate,
            "projection": frozen.projection,
            "outputs/0/head": frozen.classes.head,
            "outputs/0/decision": frozen.classes.decision,
            "class_profiles": self._profiles,
            "probes": self._probes,
        }
        if frozen.classes.conformity:
            parts["outputs/0/conformity"] = frozen.classes.conformity
        for number, output in enumerate(frozen.quantities, 1):
            parts |= {f"outputs/{number}/head": output.head, f"outputs/{number}/interval": output.interval}
        if frozen.standardisation:
            parts["standardisation"] = frozen.standardisation
        if self._fingerprints:
            parts["fingerprints"] = self._fingerprints
        return pack(self.manifest, self.provenance, parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file.

        A file of that name is replaced only once the new one is whole.
        """
        try:
            with atomic_write(Path(path), 0o666) as file:
                file.write(self.to_bytes())
        except OSError as error:
            raise ModelFileError(f"Cannot write the model to {path}: {error.strerror}.") from error

    def _convert(self, spectra: Spectra, covered: slice | None = None) -> Floats:
        if spectra.y_unit in NEVER_CLASSIFIED:
            raise AxisError(f"This is a background or raw scan ({spectra.y_unit}), not a sample's spectrum.")
        y = convert_y(spectra.y, spectra.y_unit, self.y_unit)
        axis, kept = spectra.x.tobytes(), self.frozen.kept
        same_unit = spectra.x_unit == self.x_unit or None in (spectra.x_unit, self.x_unit)
        if same_unit and axis == self.x.tobytes():
            return y
        needed = covered or self.frozen.covered
        values = _resampler(
            axis, spectra.x_unit, self.x.tobytes(), self.x_unit, kept.tobytes(), needed.start, needed.stop
        )(y)
        if len(kept) == len(self.x):
            return values
        whole = np.full((len(y), len(self.x)), np.nan)
        whole[:, kept] = values
        return whole


@lru_cache(maxsize=16)
def _resampler(
    source: bytes,
    source_unit: XUnit | None,
    target: bytes,
    target_unit: XUnit | None,
    kept: bytes,
    first: int,
    stop: int,
) -> Resampler:
    """An instrument sends the same axis every time."""
    return Resampler(
        np.frombuffer(source),
        source_unit,
        np.frombuffer(target),
        target_unit,
        np.frombuffer(kept, np.int64),
        slice(first, stop),
    )


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It is checked and its kernels are warm when this returns."""
    try:
        check_size(Path(path).stat().st_size)
        return loads(Path(path).read_bytes())
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from error
    except ModelFileError as error:
        raise ModelFileError(f"{path}: {error}") from error


def loads(data: bytes) -> Model:
    """`load`, from the file's bytes."""
    source = Archive(data)
    manifest = source.manifest
    classes = len(manifest.classes)
    require(len(set(manifest.classes)) == classes, "two classes have one name")
    confusion = manifest.validation.confusion if manifest.validation else []
    require({len(confusion), *map(len, confusion)} == {classes}, "the confusion matrix has the wrong shape")
    _check_outputs(manifest)
    axis, gate = source.part("axis", Axis), source.part("gate", Gate)
    projection, probes = source.part("projection", Projection), source.part("probes", Probes)
    profiles, sizes = source.part("class_profiles", ClassProfiles), {"classes": classes or 1}
    sizes["fingerprints"] = manifest.spectra
    provenance = source.provenance()
    fingerprints = source.part("fingerprints", Fingerprints) if provenance else None
    standardisation = source.part("standardisation", Standardisation) if manifest.transfer else None
    for part in filter(None, (axis, gate, projection, profiles, probes, fingerprints, standardisation)):
        part.check(sizes)
    quantities = [_read_quantity(source, number, each) for number, each in enumerate(manifest.quantities, 1)]
    class_output = _read_classes(source, manifest.outputs[0], sizes["points"])
    require(sum(entry.features for entry in manifest.outputs) == sizes["features"], "a feature has no output")
    with np.errstate(all="ignore"):
        frozen = Frozen(axis, gate, projection, class_output, quantities, standardisation)
        probes.verify(frozen)
    return Model(
        manifest, frozen, profiles, probes, provenance, fingerprints, hashlib.sha256(data).hexdigest()
    )


def _check_outputs(manifest: Manifest) -> None:
    kinds, names = [entry.kind for entry in manifest.outputs], {each.name for each in manifest.quantities}
    if other := [kind for kind in kinds if kind not in ("classes", "quantity")]:
        raise ModelFileError(f"The model reports {other[0]!r:.40}, which this specsort cannot. Upgrade it.")
    require(kinds.count("classes") < 2, "it has several sets of classes")
    require(len(names) == len(manifest.quantities), "two quantities have one name")
    require(kinds == ["classes", *["quantity"] * len(names)], "its outputs and its quantities differ")
    require(manifest.classes or names, "it has neither classes nor quantities")


def _read_classes(source: Archive, entry: OutputEntry, points: int) -> ClassOutput:
    head = source.part("outputs/0/head", head_of_kind(entry.head))
    decision = source.part("outputs/0/decision", Decision)
    conformity = source.part("outputs/0/conformity", Conformity) if entry.test_of_fit else None
    for part in filter(None, (head, decision, conformity)):
        part.check(
            {"classes": len(source.manifest.classes) or 1, "features": entry.features, "points": points}
        )
    require(conformity or head.class_limits() is None, "its method lacks its limits")
    return ClassOutput(head, decision, conformity)


def _read_quantity(source: Archive, number: int, quantity: Quantity) -> QuantityOutput:
    entry = source.manifest.outputs[number]
    head = source.part(f"outputs/{number}/head", head_of_kind(entry.head))
    interval = source.part(f"outputs/{number}/interval", Interval)
    for part in head, interval:
        part.check({"classes": 1, "features": entry.features})
    return QuantityOutput(quantity.name, quantity.unit, entry.features, head, interval)
