"""The preprocessings that `auto` tries. All are linear after at most one SNV, so they fold together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from specsort_models.preprocessing.savitzky_golay import SavitzkyGolay
from specsort_models.preprocessing.snv import SNV
from specsort_models.units import Floats

# A decomposition's cost grows with the square of the smaller of spectra and columns.
_MOST_COLUMNS, _SMOOTH_COLUMNS = 500, 250
_ROWS_FOR_VARIANCES = 1000


class Plan(NamedTuple):
    """A view. `autoscaled` adds a member at unit variance, `local` some on parts of the axis.

    Where there are more spectra than `columns`, neighbouring points are summed to leave that many;
    in a large set fewer still, if its bands are broad enough.
    """

    snv: bool
    window: int = 0
    derivative: int = 0
    autoscaled: bool = False
    local: bool = False
    radial: bool = False
    columns: int = _MOST_COLUMNS


PLANS = (
    Plan(snv=False, autoscaled=True, radial=True),
    Plan(snv=False, window=15, derivative=1, autoscaled=True),
    Plan(snv=False, window=15, derivative=2, autoscaled=True),
    Plan(snv=True, autoscaled=True, local=True, radial=True),
    Plan(snv=True, window=15, derivative=1, autoscaled=True, local=True, radial=True),
    Plan(snv=True, window=15, derivative=2, autoscaled=True, local=True, radial=True),
    *(Plan(snv=True, window=window, derivative=order) for window in (7, 31) for order in (1, 2)),
)


@dataclass(frozen=True, eq=False)
class Bands:
    """A linear map of so many `points`: weight those from `start` on, and sum each run of `stride`."""

    points: int
    start: int
    weights: Floats
    stride: int

    def transform(self, values: Floats) -> Floats:
        runs = values[:, self.start : self.start + len(self.weights)].reshape(len(values), -1, self.stride)
        if self.stride == 1:
            return runs[..., 0] * self.weights
        return (runs.swapaxes(0, 1) @ self.weights.reshape(-1, self.stride, 1))[..., 0].T

    def pull_back(self, rows: Floats) -> Floats:
        pulled = np.zeros((len(rows), self.points))
        pulled[:, self.start : self.start + len(self.weights)] = rows.repeat(self.stride, 1) * self.weights
        return pulled


@dataclass(frozen=True, eq=False)
class View:
    """The training spectra after `steps`; `noise` is each point's variance of noise before any filter."""

    plan: Plan
    steps: list[Any]
    values: Floats
    noise: Floats

    def selections(self) -> Iterator[Bands]:
        """The whole axis with noisy regions weighted down; then any autoscaled one, halves and quarters."""
        points = len(self.noise)
        yield self._bands(self.noise, 0, points)
        if self.plan.autoscaled:
            yield self._bands(_some(self.values).var(axis=0), 0, points)
        for steps in (4, 8) if self.plan.local and points >= 16 else ():
            for first in range(steps - 1):
                yield self._bands(self.noise, first * points // steps, (first + 2) * points // steps)

    def _bands(self, variance: Floats, start: int, stop: int) -> Bands:
        floor = 1e-3 * np.median(variance) + 1e-9 * variance.mean() or 1.0
        stride = -(-(stop - start) // self.plan.columns) if len(self.values) > self.plan.columns else 1
        stop -= (stop - start) % stride
        return Bands(len(variance), start, 1 / np.sqrt(variance[start:stop] + floor), stride)


def views(spectra: Floats, plans: tuple[Plan, ...] = PLANS) -> Iterator[View]:
    """One at a time, as each is as large as the data. Plans that need more points are left out."""
    points = spectra.shape[1]
    stride = -(-points // _SMOOTH_COLUMNS)
    if len(spectra) > _MOST_COLUMNS and stride > 1 and _is_smooth(spectra, stride):
        plans = tuple(plan._replace(columns=min(plan.columns, _SMOOTH_COLUMNS)) for plan in plans)
    for snv in (False, True) if points > 2 else (False,):
        first = [SNV().fit(spectra)] if snv else []
        base = first[0].transform(spectra) if snv else spectra
        noise = _noise(base)
        for plan in plans:
            if plan.snv == snv and not plan.window:
                yield View(plan, first, base, noise)
            elif plan.snv == snv and 2 * plan.window <= points:
                derivative = SavitzkyGolay(plan.window, 2, plan.derivative).fit(base)
                yield View(plan, [*first, derivative], derivative.transform(base), noise)


def _noise(spectra: Floats) -> Floats:
    """Bands are smooth and noise is not, so second differences measure it. No label is involved."""
    points = spectra.shape[1]
    if points < 3:
        return np.ones(points)
    return np.pad(uniform_filter1d(_roughness(spectra, 1), max(5, points // 30)).clip(0), 1, mode="edge")


def _is_smooth(spectra: Floats, stride: int) -> bool:
    """Whether the bands that vary are wider than `stride` points.

    Second differences of such bands grow steeply with the step. Those of narrow ones have levelled off.
    """
    noise, near, far = (_roughness(spectra, step).mean() for step in (1, stride, 2 * stride))
    return bool(far - noise > 4 * (near - noise))


def _roughness(spectra: Floats, step: int) -> Floats:
    """The variance between the spectra of their second differences over `step` points."""
    return np.asarray(np.diff(_some(spectra)[:, ::step], 2, axis=1).var(axis=0))


def _some(spectra: Floats) -> Floats:
    return spectra[:: len(spectra) // _ROWS_FOR_VARIANCES + 1]
