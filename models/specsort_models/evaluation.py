"""A frozen model on an independent test set with labels or reference values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from specsort_models.assessment.foreign import Untrained
from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.assessment.predictions import Predictions
from specsort_models.assessment.replicates import find_replicates
from specsort_models.diagnostics.quantities import independent_warnings
from specsort_models.diagnostics.unknowns import cause_of_unknowns
from specsort_models.diagnostics.warnings import general_warnings, listing
from specsort_models.errors import DataError
from specsort_models.model import Model
from specsort_models.model.provenance import Source, sources_of
from specsort_models.runtime.manifest import Figures
from specsort_models.spectra import Spectra, as_spectra, name_key, one_spelling, sample_names
from specsort_models.training.quantities import reference_values
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`outcome` and `figures` cover the spectra of the model's classes, and `untrained` the rest.

    Both are None for a challenge set of foreign material alone, and without labels or classes. `overlap`
    counts the spectra that the model was trained on.
    """

    model: Model
    outcome: LabelledAnswers | None
    simulated: bool
    untrained: dict[str, Untrained]
    warnings: list[str]
    overlap: int
    sources: list[Source]
    notes: list[str]
    quantities: list[Predictions] = field(default_factory=list)

    @property
    def figures(self) -> Figures | None:
        return self.outcome.figures if self.outcome else None


def evaluate(model: Model, spectra: Spectra) -> Evaluation:
    """Compare the model's answers with labels and reference values. Names match in any letter case."""
    spectra = as_spectra(spectra)
    aligned = spectra.replace(x=model.x, y=model.align(spectra), x_unit=model.x_unit, y_unit=model.y_unit)
    quantities = _predictions(model, aligned)
    references = {each.quantity.name: each.reference for each in quantities}
    if model.classes and (spectra.labels is not None or not quantities):
        found = _evaluate_classes(model, aligned, references)
    elif quantities:
        seen, sources = model.has_seen(aligned), sources_of(spectra)
        cause = cause_of_unknowns(model, aligned.replace(quantities=references), quantities[0].groups, None)
        doubts = [*filter(None, [cause]), *_overlap_warnings(model, aligned, seen, sources)]
        found = Evaluation(
            model, None, model.simulated or spectra.simulated, {}, doubts, int(seen.sum()), sources, []
        )
    else:
        raise DataError(f"Evaluation needs reference values of {listing(model.quantities)}.")
    warnings = [warning for each in quantities for warning in independent_warnings(each)]
    return replace(found, quantities=quantities, warnings=[*found.warnings, *warnings])


def _predictions(model: Model, spectra: Spectra) -> list[Predictions]:
    columns = {name_key(name): name for name in spectra.quantities}
    tested = {each.name: each for each in model.manifest.quantities if name_key(each.name) in columns}
    if not tested:
        return []
    references, given = reference_values(spectra), model.classify(spectra).quantities
    groups, numbers, found = find_replicates(spectra).groups, np.arange(1, len(spectra) + 1), []
    for name, quantity in tested.items():
        column = columns[name_key(name)]
        if (
            (unit := spectra.quantity_units.get(column))
            and quantity.unit
            and name_key(unit) != name_key(quantity.unit)
        ):
            raise DataError(
                f"The reference values of {name} are in {unit}, but the model's are in {quantity.unit}."
            )
        if np.isfinite(references[column]).any():
            own = spectra.replace(quantities={name: references[column]})
            found.append(Predictions(quantity, own, given[name], given[name].value, groups, numbers))
    return found


def _evaluate_classes(model: Model, spectra: Spectra, references: dict[str, Floats]) -> Evaluation:
    if spectra.labels is None or (np.strings.strip(spectra.labels) == "").any():
        raise DataError("Evaluation needs a label for every spectrum.")
    index = {name_key(name): c for c, name in enumerate(model.classes)}
    index |= {name: c for c, name in enumerate(model.classes)}
    given: list[str] = spectra.labels.tolist()
    labels = np.array(one_spelling(given))
    truth = np.array([index.get(label, index.get(name_key(label), -1)) for label in given])
    others = np.unique(labels[truth < 0]).tolist()
    untrained = {name: Untrained.of(model.classify(spectra[labels == name])) for name in others}
    simulated, seen, sources = (
        model.simulated or spectra.simulated,
        model.has_seen(spectra),
        sources_of(spectra),
    )
    warnings = [*_overlap_warnings(model, spectra, seen, sources)]
    if (truth < 0).all():
        classes = (
            f"None of the labels is a class of the model ({listing(model.classes)}), so all count as foreign."
        )
        return Evaluation(
            model, None, simulated, untrained, [classes, *warnings], int(seen.sum()), sources, []
        )
    known, numbers = spectra[truth >= 0], np.flatnonzero(truth >= 0) + 1
    result, scores = model.classify(known), model.frozen.scores(known.y)
    replicates = find_replicates(known)
    outcome = LabelledAnswers(known, truth[truth >= 0], replicates.groups, result, scores, numbers)
    with_values = spectra.replace(quantities=references)[truth >= 0]
    cause = cause_of_unknowns(model, with_values, replicates.groups, outcome.truth)
    warnings = [
        *filter(None, [cause]),
        *warnings,
        *_foreign_warnings(untrained),
        *_test_warnings(model, outcome, explained=bool(cause)),
        *general_warnings(outcome, explained=bool(cause)),
    ]
    notes = [replicates.note] if replicates.note else []
    return Evaluation(model, outcome, simulated, untrained, warnings, int(seen.sum()), sources, notes)


def _overlap_warnings(
    model: Model, spectra: Spectra, seen: NDArray[np.bool_], sources: list[Source]
) -> Iterator[str]:
    names = np.array(sample_names(spectra, range(1, len(spectra) + 1)))
    if seen.any():
        count = f"{seen.sum():,}" if model.provenance else "some"
        yield (
            f"The model was trained on {count} of these spectra, so this is not an independent test: "
            f"{listing(list(dict.fromkeys(names[seen])))}."
        )
    if not model.provenance:
        return
    # The same bytes give other values when they are read with other options.
    hashes = {source.sha256 for source in model.provenance.sources}
    if not seen.any() and (same := [source.name for source in sources if source.sha256 in hashes]):
        yield f"The model was made from these same files, so this may be no test: {listing(same)}."
    if spectra.samples is None:
        return
    labels = spectra.labels if model.classes and spectra.labels is not None else np.full(len(spectra), "")
    trained = {(name_key(sample.id), name_key(sample.label)) for sample in model.provenance.samples}
    others = dict.fromkeys(zip(spectra.samples[~seen].tolist(), labels[~seen].tolist(), strict=True))
    if again := [name for name, label in others if (name_key(name), name_key(label)) in trained]:
        yield (
            f"These have the id{' and class' * bool(model.classes)} of a training sample: {listing(again)}. "
            "If they are further scans of it, this is not an independent test."
        )


def _foreign_warnings(untrained: dict[str, Untrained]) -> Iterator[str]:
    if untrained:
        wrong = sum(sum(fate.labelled_as.values()) for fate in untrained.values())
        total = sum(fate.spectra for fate in untrained.values())
        yield (
            f"The figures leave out {total} spectra of classes that the model does not know: "
            f"{listing(list(untrained))}. It gave {wrong} of them a wrong label."
        )


def _test_warnings(model: Model, outcome: LabelledAnswers, *, explained: bool) -> Iterator[str]:
    found, expected = outcome.figures, model.manifest.validation
    assert expected is not None
    if found.balanced_accuracy + max(outcome.recalls.balanced_margin(), 0.05) < expected.balanced_accuracy:
        yield (
            f"The balanced accuracy of {found.balanced_accuracy:.0%} is well below the "
            f"{expected.balanced_accuracy:.0%} of the model's validation."
        )
    if found.share_unknown > expected.share_unknown + 0.1 and not explained:
        yield (
            f"{found.share_unknown:.0%} of the spectra were rejected as unknown, against "
            f"{expected.share_unknown:.0%} in validation. Check their material, preparation and units."
        )
    if bad := [outcome.names[row] for row in np.flatnonzero(outcome.nearest < 0).tolist()]:
        yield f"Spectra without a nearest class count as wrong, and are not in the matrix: {listing(bad)}."
