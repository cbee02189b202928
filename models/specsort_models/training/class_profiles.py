"""Summarising the training spectra for `Model.explain`."""

import numpy as np

from specsort_models.fitting.algebra import class_means, fix_signs
from specsort_models.model.class_profiles import ClassProfiles, plot_inputs, unexplained
from specsort_models.runtime.frozen import Frozen
from specsort_models.training.dataset import Dataset
from specsort_models.units import Floats

_SPECTRA = 1000


def profile_classes(frozen: Frozen, data: Dataset, usual_q: float) -> ClassProfiles:
    """`usual_q` is the mean out-of-fold Q, which the training spectra's own residuals understate."""
    share = max(_SPECTRA // len(data.classes), 10)
    members = [np.flatnonzero(data.truth == c) for c in range(len(data.classes))]
    data = data[np.concatenate([rows[:: -(-len(rows) // share)] for rows in members])]
    corrected = frozen.gate.corrected(data.y[:, frozen.kept])
    means = class_means(corrected, data.truth)
    residual = (unexplained(frozen.gate, corrected) ** 2).mean(axis=0)
    residual += 0.1 * residual.mean() + 1e-30
    inputs = np.nan_to_num(plot_inputs(frozen, data.y))
    axes = _plot_axes(inputs)
    scores = inputs[:, :-1] - inputs[:, :-1].mean(axis=0)
    if not data.named_classes:
        values = np.nan_to_num(frozen.answer(data.y).values.T)
        scores = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-300)
    one_class = len(data.named_classes) == 1
    importance = corrected.std(axis=0) if one_class else np.linalg.norm(scores.T @ corrected, axis=0)
    return ClassProfiles(
        means=means,
        deviations=np.sqrt(class_means((corrected - means[data.truth]) ** 2, data.truth)),
        usual_residual=np.sqrt(residual * max(usual_q / residual.sum(), 1)),
        importance=importance / (importance.max() or 1),
        plot_axes=axes,
        dots=inputs @ axes,
        dot_classes=data.truth,
    )


def _plot_axes(inputs: Floats) -> Floats:
    """The two main directions of the class scores. Two classes have only one, so the gate lends the other."""
    scores = inputs[:, :-1]
    axes = np.zeros((inputs.shape[1], 2))
    if scores.shape[1] > 1:
        axes[:-1] = fix_signs(np.linalg.eigh(np.cov(scores.T)).eigenvectors.T[:-3:-1]).T
    spread = (inputs @ axes).std(axis=0)
    if spread[1] <= 1e-6 * spread[0]:
        axes[:, 1] = np.arange(len(axes)) == len(axes) - 1
        spread = (inputs @ axes).std(axis=0)
    scaled: Floats = axes / np.where(spread > 0, spread, 1)
    return scaled
