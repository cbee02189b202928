"""A frozen model on an independent, labelled test set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from specsort_models.assessment.foreign import Untrained
from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.assessment.replicates import sample_groups
from specsort_models.diagnostics.warnings import general_warnings, listing
from specsort_models.errors import DataError
from specsort_models.model import Model
from specsort_models.runtime.manifest import Figures
from specsort_models.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`outcome` and `figures` cover the spectra of the model's classes, and `untrained` the rest.

    Both are None for a challenge set of foreign material alone.
    """

    model: Model
    outcome: LabelledAnswers | None
    simulated: bool
    untrained: dict[str, Untrained]
    warnings: list[str]

    @property
    def figures(self) -> Figures | None:
        return self.outcome.figures if self.outcome else None


def evaluate(model: Model, spectra: Spectra) -> Evaluation:
    """Classify labelled spectra and compare. Labels match the model's classes whatever their letter case."""
    if spectra.labels is None or (np.strings.strip(spectra.labels) == "").any():
        raise DataError("Evaluation needs a label for every spectrum.")
    aligned = spectra.replace(x=model.x, y=model.align(spectra), x_unit=model.x_unit, y_unit=model.y_unit)
    index = {name.casefold(): c for c, name in enumerate(model.classes)}
    index |= {name: c for c, name in enumerate(model.classes)}
    labels: list[str] = spectra.labels.tolist()
    truth = np.array([index.get(label, index.get(label.strip().casefold(), -1)) for label in labels])
    others = sorted({label for label, c in zip(labels, truth, strict=True) if c < 0})
    untrained = {name: Untrained.of(model.classify(aligned[spectra.labels == name])) for name in others}
    simulated, warnings = model.simulated or spectra.simulated, list(_foreign_warnings(untrained))
    if (truth < 0).all():
        classes = (
            f"None of the labels is a class of the model ({listing(model.classes)}), so all count as foreign."
        )
        return Evaluation(model, None, simulated, untrained, [classes, *warnings])
    known, numbers = aligned[truth >= 0], np.flatnonzero(truth >= 0) + 1
    result, scores = model.classify(known), model.frozen.scores(known.y)
    outcome = LabelledAnswers(known, truth[truth >= 0], sample_groups(known), result, scores, numbers)
    warnings += [*_test_warnings(model, outcome), *general_warnings(outcome)]
    return Evaluation(model, outcome, simulated, untrained, warnings)


def _foreign_warnings(untrained: dict[str, Untrained]) -> Iterator[str]:
    if untrained:
        wrong = sum(sum(fate.labelled_as.values()) for fate in untrained.values())
        total = sum(fate.spectra for fate in untrained.values())
        yield (
            f"The figures leave out {total} spectra of classes that the model does not know: "
            f"{listing(list(untrained))}. It gave {wrong} of them a wrong label."
        )


def _test_warnings(model: Model, outcome: LabelledAnswers) -> Iterator[str]:
    if model.has_seen(outcome.spectra).any():
        yield "The model was trained on some of these spectra, so this is not an independent test."
    found, expected = outcome.figures, model.manifest.validation
    if found.balanced_accuracy + max(outcome.recalls.balanced_margin(), 0.05) < expected.balanced_accuracy:
        yield (
            f"The balanced accuracy of {found.balanced_accuracy:.0%} is well below the "
            f"{expected.balanced_accuracy:.0%} of the model's validation."
        )
    if found.share_unknown > expected.share_unknown + 0.1:
        yield (
            f"{found.share_unknown:.0%} of the spectra were rejected as unknown, against "
            f"{expected.share_unknown:.0%} in validation. Check for another instrument, preparation or unit."
        )
    if bad := [outcome.names[row] for row in np.flatnonzero(outcome.nearest < 0).tolist()]:
        yield f"Spectra without a nearest class count as wrong, and are not in the matrix: {listing(bad)}."
