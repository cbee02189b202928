"""The three reports: of a training, of a test set, and of a model file on its own."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from specsort_models import charts
from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.assessment.predictions import Predictions
from specsort_models.assessment.uncertainty import wilson
from specsort_models.model import Model
from specsort_models.recipes import Recipe
from specsort_models.report import pictures, quantity_pictures

if TYPE_CHECKING:
    from specsort_models.diagnostics import Diagnosis
    from specsort_models.evaluation import Evaluation
    from specsort_models.training import Training

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("specsort_models.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["percent"] = lambda share, digits=1: (
    "-" if share is None or share != share else f"{share:.{digits}%}"
)
TEMPLATES.filters["figure"] = lambda value, form=".3g": "-" if value is None else format(value, f"z{form}")
TEMPLATES.globals.update(style=charts.Style.of, width=charts.WIDTH)


def training_report(
    training: "Training", diagnosis: "Diagnosis", link: Callable[[int], str] | None = None
) -> str:
    """`link` gives the address of a page about a spectrum, from its row in the training spectra."""
    model, data, pipeline = training.model, training.data, training.pipeline
    shared: dict[str, Any] = {
        "diagnosis": diagnosis,
        "link": link,
        "warnings": diagnosis.warnings,
        "predictions": training.quantities,
    }
    if not model.classes:
        return _render("Training report", model, None, **shared)
    processed = pipeline.preprocess(data.y)[1]
    selected = [
        step
        for step in pipeline.steps
        if hasattr(step, "bands_") and step.n_features_in_ == len(pipeline.kept)
    ]
    return _render(
        "Training report",
        model,
        training.answers,
        **shared,
        processed=pictures.class_spectra(model, processed, data.truth, "After preprocessing"),
        differences=pictures.class_spectra(
            model, processed, data.truth, "Difference from the mean", centred=True
        ),
        selected=[model.x[pipeline.kept][np.sort(step.bands_)].tolist() for step in selected[:1]],
    )


def evaluation_report(evaluation: "Evaluation") -> str:
    model, outcome = evaluation.model, evaluation.outcome
    if outcome is None:
        return _render(
            "Test report",
            model,
            None,
            evaluation=evaluation,
            warnings=evaluation.warnings,
            figures=None,
            predictions=evaluation.quantities,
            simulated=evaluation.simulated,
        )
    usable = (outcome.nearest >= 0) & np.isfinite(outcome.result.gate_score)
    corrected, truth = (
        model.frozen.gate.corrected(model.frozen.in_use(outcome.spectra.y[usable])),
        outcome.truth[usable],
    )
    drawn = {}
    if usable.any():
        drawn["processed"] = pictures.class_spectra(model, corrected, truth, "Corrected for offset and scale")
        drawn["differences"] = pictures.class_spectra(
            model, corrected, truth, "Difference from the mean", centred=True
        )
    return _render(
        "Test report",
        model,
        outcome,
        evaluation=evaluation,
        warnings=evaluation.warnings,
        predictions=evaluation.quantities,
        **drawn,
    )


def model_report(model: Model) -> str:
    """What the model file itself can tell."""
    return _render("Model report", model, None)


def _render(
    title: str,
    model: Model,
    outcome: LabelledAnswers | None,
    predictions: Sequence[Predictions] = (),
    **parts: Any,
) -> str:
    absent = dict.fromkeys(
        [
            "diagnosis",
            "evaluation",
            "warnings",
            "processed",
            "differences",
            "selected",
            "raw",
            "distances",
            "link",
        ]
    )
    page = absent | {"figures": model.manifest.validation, "simulated": model.simulated}
    if outcome is not None:
        y = outcome.spectra.y[:, model.frozen.kept]
        finite, unit = (np.abs(y) < 1e100).all(axis=1), model.y_unit or "signal (unit not stated)"
        samples = len(np.unique(outcome.groups))
        page |= {
            "figures": outcome.figures,
            "simulated": model.simulated or outcome.spectra.simulated,
            "samples": samples,
            "scores": pictures.score_plot(outcome),
            "distances": pictures.distance_plot(model, outcome),
            "memberships": pictures.memberships(outcome),
            "verdicts": pictures.verdict_counts(outcome),
            "rejected": wilson(outcome.figures.share_unknown, samples),
        }
        if finite.any():
            page["raw"] = pictures.class_spectra(
                model, y[finite], outcome.truth[finite], f"As measured: {unit}"
            )
    return TEMPLATES.get_template("report.html").render(
        page | parts,
        title=title,
        model=model,
        recipe=Recipe.model_validate(model.manifest.recipe),
        outcome=outcome,
        importance=pictures.importance(model, model.importance()),
        predictions={each.quantity.name: (each, quantity_pictures.of(model, each)) for each in predictions},
    )
