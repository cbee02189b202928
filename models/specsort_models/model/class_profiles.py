"""What a model remembers of its training spectra in order to explain an answer."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.part import Ints, Part, Sizes, require, within
from specsort_models.units import Floats

_BAND_DEVIATIONS = 2.0
_MISFIT_DEVIATIONS = 4.0
_MOST_MISFITS = 10


def unexplained(gate: Gate, corrected: Floats) -> Floats:
    """What the gate's components leave of corrected spectra: Q, point by point."""
    residual = corrected - gate.centre
    residual -= (residual @ gate.loadings.T) @ gate.loadings
    return residual


def plot_inputs(frozen: Frozen, y: Floats) -> Floats:
    """(n, classes + 1): the class scores less their mean, and the gate's widest component."""
    scores, gate = frozen.scores(y).T, frozen.gate
    widest = (gate.corrected(frozen.in_use(y)) - gate.centre) @ gate.loadings[gate.precision.argmin()]
    return np.column_stack([scores - scores.mean(axis=1, keepdims=True), widest])


@dataclass(frozen=True, eq=False)
class ClassProfiles(Part):
    """Class means and deviations of the spectra as the gate corrects them, and the score plot."""

    means: Annotated[Floats, "classes", "points"]
    deviations: Annotated[Floats, "classes", "points"]
    usual_residual: Annotated[Floats, "points"]
    importance: Annotated[Floats, "points"]
    plot_axes: Annotated[Floats, "plot_inputs", "plane"]
    dots: Annotated[Floats, "dots", "plane"]
    dot_classes: Annotated[Ints, "dots"]

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(self.plot_axes.shape == (sizes["classes"] + 1, 2), "the score plot has the wrong shape")
        require(
            within(self.dot_classes, sizes["classes"]), "the score plot names a class that does not exist"
        )

    def explain(self, frozen: Frozen, classes: list[str], y: Floats) -> dict[str, Any]:
        """See `Model.explain`; y is one spectrum of shape (1, axis)."""
        x, answers = frozen.x[frozen.kept], frozen.answer(y)
        picture: dict[str, Any] = {
            "x": x.tolist(),
            "spectrum": None,
            "band": None,
            "position": None,
            "misfits": [],
        }
        picture["training"] = {
            name: self.dots[self.dot_classes == c].tolist() for c, name in enumerate(classes)
        }
        nearest = int(answers.nearest[0])
        if nearest < 0 or not np.isfinite(answers.gate_score[0]):
            return picture
        corrected = frozen.gate.corrected(frozen.in_use(y))
        mean, margin = self.means[nearest], _BAND_DEVIATIONS * self.deviations[nearest]
        band = {"mean": mean.tolist(), "low": (mean - margin).tolist(), "high": (mean + margin).tolist()}
        return picture | {
            "spectrum": corrected[0].tolist(),
            "band": {"class": classes[nearest], **band},
            "position": (plot_inputs(frozen, y)[0] @ self.plot_axes).tolist(),
            "misfits": _misfits(x, unexplained(frozen.gate, corrected)[0] / self.usual_residual),
        }


def _misfits(x: Floats, deviations: Floats) -> list[dict[str, float]]:
    """The worst runs of points that lie outside the usual residual, worst first."""
    outside = np.abs(deviations) > _MISFIT_DEVIATIONS
    edges = np.flatnonzero(np.diff(outside, prepend=False, append=False))
    runs = []
    for start, stop in edges.reshape(-1, 2):
        peak = start + np.abs(deviations[start:stop]).argmax()
        run = {"from": x[start], "to": x[stop - 1], "peak": x[peak], "deviations": deviations[peak]}
        runs.append({key: float(value) for key, value in run.items()})
    return sorted(runs, key=lambda run: -abs(run["deviations"]))[:_MOST_MISFITS]
