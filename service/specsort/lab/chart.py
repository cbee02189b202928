"""Shewhart charts of the checks' gate scores and known values, which show drift before a check fails."""

import itertools
import statistics
from dataclasses import dataclass

from pydantic import BaseModel, Field

from specsort.lab.checks import Check, Checks, status
from specsort.store.checks import last_checks
from specsort.store.database import Connection, reads

MOST_POINTS = 1000
_BASELINE = 8
_RISING = 6
_ABOVE_CENTRE = 9


class QuantityChart(BaseModel):
    known: float
    tolerance: float
    unit: str | None
    centre: float | None = Field(description=f"The mean of the first {_BASELINE} passed checks.")
    drift: str | None


class Chart(Checks):
    points: list[Check] = Field(description="Oldest first.")
    limit: float = Field(default=1.0, description="Above this gate score a spectrum is unknown.")
    centre: float | None = Field(
        default=None, description=f"The mean of the first {_BASELINE} passed checks."
    )
    warning: float | None = Field(default=None, description="Two standard deviations above the centre.")
    drift: str | None = Field(default=None, description="Of the gate score, or else of a quantity.")
    quantities: dict[str, QuantityChart] = Field(default={}, description="The last check's known values.")


@dataclass(frozen=True)
class _Run:
    """The figures of comparable checks, oldest first."""

    values: list[float]
    after_baseline: list[float]
    centre: float | None = None
    deviation: float = 0

    @classmethod
    def of(cls, figures: list[tuple[float | None, bool]]) -> "_Run":
        known = [(value, passed) for value, passed in figures if value is not None]
        values = [value for value, _ in known]
        baseline = [index for index, (_, passed) in enumerate(known) if passed][:_BASELINE]
        if len(baseline) < _BASELINE:
            return cls(values, [])
        usual = [values[index] for index in baseline]
        return cls(values, values[baseline[-1] + 1 :], statistics.fmean(usual), statistics.stdev(usual))

    def drift(self, what: str, sign: int = 1) -> str | None:
        """Upwards or, with a sign of -1, downwards."""
        side, moved = ("above", "risen") if sign > 0 else ("below", "fallen")
        off = [sign * (value - (self.centre or 0)) for value in self.after_baseline]
        if off and off[-1] > 3 * self.deviation:
            return f"The last check lies over three standard deviations {side} the usual {what}."
        if len(off) > 1 and min(off[-1], max(off[-3:-1])) > 2 * self.deviation:
            line = "the warning line" if what == "score" else f"the usual {what} by two standard deviations"
            return f"Two of the last three checks lie {side} {line}."
        last = self.values[-_RISING:]
        if len(last) == _RISING and all(sign * (b - a) > 0 for a, b in itertools.pairwise(last)):
            return f"The {what} has {moved} over the last {_RISING} checks."
        if len(off) >= _ABOVE_CENTRE and min(off[-_ABOVE_CENTRE:]) > 0:
            line = "the centre line" if what == "score" else f"the usual {what}"
            return f"The last {_ABOVE_CENTRE} checks all lie {side} {line}."
        return None


@reads
def control_chart(connection: Connection, instrument: str, shown: int) -> Chart:
    events = last_checks(connection, instrument, MOST_POINTS)
    points = [Check.of(event) for event in reversed(events)]
    chart = Chart(**dict(status(connection, instrument)), points=points[-shown:])
    alike = [point for point in points if _series(point) == _series(points[-1])]
    scores = _Run.of([(point.gate_score, point.passed) for point in alike])
    if scores.centre is not None:
        chart.centre, chart.warning = scores.centre, scores.centre + 2 * scores.deviation
    chart.quantities = {name: _of_quantity(alike, name) for name in (alike[-1].known if alike else ())}
    drifts = [scores.drift("score"), *(each.drift for each in chart.quantities.values())]
    chart.drift = next(filter(None, drifts), None)
    return chart


def _series(point: Check) -> tuple[object, ...]:
    """Figures compare only within one material and model version."""
    known = {name: each["value"] for name, each in point.known.items()}
    return point.claimed, known, point.model, point.model_version


def _of_quantity(points: list[Check], name: str) -> QuantityChart:
    """Drift is from the usual value, since a model is off the known one by the same amount every time."""
    run = _Run.of([(point.values.get(name), point.passed) for point in points])
    known, what = points[-1].known[name], f"amount of {name}"
    return QuantityChart(
        known=known["value"],
        tolerance=known["tolerance"],
        unit=known["unit"],
        centre=run.centre,
        drift=run.drift(what) or run.drift(what, -1),
    )
