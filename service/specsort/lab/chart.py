"""A Shewhart chart of the checks' gate scores, which shows drift before a check fails."""

import itertools
import statistics

from pydantic import Field

from specsort.lab.checks import Check, Checks, status
from specsort.store.checks import last_checks
from specsort.store.database import Connection, reads

MOST_POINTS = 1000
_BASELINE = 8
_RISING = 6
_ABOVE_CENTRE = 9


class Chart(Checks):
    points: list[Check] = Field(description="Oldest first.")
    limit: float = Field(default=1.0, description="Above this gate score a spectrum is unknown.")
    centre: float | None = Field(
        default=None, description=f"The mean of the first {_BASELINE} passed checks."
    )
    warning: float | None = Field(default=None, description="Two standard deviations above the centre.")
    drift: str | None = None


@reads
def control_chart(connection: Connection, instrument: str, shown: int) -> Chart:
    events = last_checks(connection, instrument, MOST_POINTS)
    points = [Check.of(event) for event in reversed(events)]
    chart = Chart(**dict(status(connection, instrument)), points=points[-shown:])
    # Scores compare only within one material and model version.
    scores = [
        (point.gate_score, point.passed)
        for point in points
        if point.gate_score is not None and _series(point) == _series(points[-1])
    ]
    baseline = [index for index, (_, passed) in enumerate(scores) if passed][:_BASELINE]
    values, later = [score for score, _ in scores], []
    if len(baseline) == _BASELINE:
        usual, later = [values[index] for index in baseline], values[baseline[-1] + 1 :]
        chart.centre = statistics.fmean(usual)
        chart.warning = chart.centre + 2 * statistics.stdev(usual)
    chart.drift = _drift(chart, values, later)
    return chart


def _series(point: Check) -> tuple[str, str, int]:
    return point.claimed, point.model, point.model_version


def _drift(chart: Chart, values: list[float], after_baseline: list[float]) -> str | None:
    if after_baseline and chart.centre is not None and chart.warning is not None:
        *earlier, last = after_baseline[-3:]
        if last - chart.centre > 1.5 * (chart.warning - chart.centre):
            return "The last check lies over three standard deviations above the usual score."
        if earlier and min(last, max(earlier)) > chart.warning:
            return "Two of the last three checks lie above the warning line."
    if len(values) >= _RISING and all(a < b for a, b in itertools.pairwise(values[-_RISING:])):
        return f"The score has risen over the last {_RISING} checks."
    run = after_baseline[-_ABOVE_CENTRE:]
    if len(run) == _ABOVE_CENTRE and chart.centre is not None and min(run) > chart.centre:
        return f"The last {_ABOVE_CENTRE} checks all lie above the centre line."
    return None
