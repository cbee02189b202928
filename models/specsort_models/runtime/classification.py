"""What a model says about some spectra."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsort_models.results import Amount, Answer, as_columns
from specsort_models.runtime.codes import DOUBTS, PLAIN_REASONS, PLAIN_VERDICTS, REASONS, VERDICTS, Code
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.frozen import AnswerArrays
from specsort_models.runtime.outputs import QuantityOutput
from specsort_models.spectra.frames import new_frame
from specsort_models.units import Floats

Words = NDArray[np.object_]


class Values(NamedTuple):
    """One quantity of some spectra, with its 95% interval. NaN for those that are unknown or a bad scan."""

    value: Floats
    low: Floats
    high: Floats
    in_range: NDArray[np.bool_]
    unit: str | None


class Classification:
    """One entry per spectrum. What cannot be computed is None in words and NaN in numbers."""

    __slots__ = ("answers", "classes", "fit", "index", "outputs", "simulated")

    def __init__(
        self,
        classes: Sequence[str],
        answers: AnswerArrays,
        fit: Conformity | None = None,
        simulated: bool = False,
        index: Any = None,
        outputs: Sequence[QuantityOutput] = (),
    ) -> None:
        self.index, self.outputs = index, outputs
        self.classes, self.answers, self.fit, self.simulated = classes, answers, fit, simulated

    def __len__(self) -> int:
        return len(self.answers.code)

    def __repr__(self) -> str:
        verdicts, counts = np.unique(self.verdict, return_counts=True)
        return f"Classification({', '.join(f'{n} {v}' for v, n in zip(verdicts, counts, strict=True))})"

    @property
    def verdict(self) -> Words:
        """`classified`, `ambiguous`, `unknown` or `bad_scan`; without classes, `measured` if all is well."""
        return (VERDICTS if self.classes else PLAIN_VERDICTS)[self.answers.code]

    @property
    def reason(self) -> Words:
        """A sentence for the bench."""
        return (REASONS if self.classes else PLAIN_REASONS)[self.answers.code]

    @property
    def quantities(self) -> dict[str, Values]:
        """By name: `value`, `low`, `high`, `in_range` and `unit`."""
        given = np.where(self.answers.code < Code.FITS_NO_CLASS, self.answers.values, np.nan)
        quantities = {}
        for output, values in zip(self.outputs, given, strict=True):
            low, high, in_range = output.interval.around(values)
            quantities[output.name] = Values(values, low, high, in_range, output.unit)
        return quantities

    @property
    def label(self) -> Words:
        """The class, only where the verdict is `classified`."""
        return self._names(np.where(self.answers.code == Code.CLASSIFIED, self.nearest_index, -1))

    @property
    def nearest(self) -> Words:
        """The closest class, whatever the verdict."""
        return self._names(self.nearest_index)

    @property
    def nearest_index(self) -> NDArray[np.int32]:
        """`nearest` as an index into the classes, or -1."""
        return self.answers.nearest if self.classes else np.full_like(self.answers.nearest, -1)

    @property
    def confidence(self) -> Floats:
        """The calibrated probability of the nearest class, given that the sample is of a trained class.

        It is NaN for a spectrum that is unknown or a bad scan, and where there is no other class.
        """
        meaningful = (self.answers.code < Code.FITS_NO_CLASS) & (len(self.classes) > 1)
        return np.where(meaningful, self.answers.confidence, np.nan)

    @property
    def conformity(self) -> Floats | None:
        """(n, classes): the share of each class's own samples that fit it worse than this spectrum.

        A label needs a record's `min_conformity`. It is None for a version 1 file.
        """
        return self._where_known(self.fit.share_beyond(self.answers.class_distance)).T if self.fit else None

    @property
    def gate_score(self) -> Floats:
        """Distance from the training spectra; above 1 the verdict is `unknown`."""
        return self.answers.gate_score

    @property
    def membership(self) -> Floats:
        """(n, classes): fuzzy memberships, or calibrated probabilities where the method has none."""
        return self._where_known(self.answers.membership[: len(self.classes)]).T

    @property
    def typicality(self) -> Floats | None:
        """(n, classes), for the possibilistic methods."""
        logarithm = self.answers.log_typicality
        return None if logarithm is None else np.exp(self._where_known(logarithm)).T

    @property
    def noise(self) -> Floats | None:
        """(n,) membership of the noise cluster, for the methods that have one."""
        return None if self.answers.noise is None else self._where_known(self.answers.noise)

    def records(self) -> list[Answer]:
        """One JSON-ready `Answer` per spectrum.

        Without a nearest class the per-class values are empty.
        """
        answers, classes = self.answers, self.classes
        columns = (
            answers.code,
            self.nearest_index,
            answers.confidence,
            answers.gate_score,
            answers.membership.T,
        )
        known = Code.FITS_NO_CLASS if len(classes) > 1 else 0
        verdicts, reasons = (VERDICTS, REASONS) if classes else (PLAIN_VERDICTS, PLAIN_REASONS)
        records: list[Answer] = [
            {
                "verdict": verdicts[code],
                "label": None if code or nearest < 0 else classes[nearest],
                "nearest": None if nearest < 0 else classes[nearest],
                "confidence": confidence if code < known else None,
                "membership": {} if nearest < 0 else dict(zip(classes, membership, strict=True)),
                "reason": reasons[code],
                "gate_score": gate_score if math.isfinite(gate_score) else None,
                "simulated": self.simulated,
            }
            for code, nearest, confidence, gate_score, membership in zip(
                *[column.tolist() for column in columns], strict=True
            )
        ]
        for record, code in zip(records, answers.code.tolist(), strict=True):
            if code in DOUBTS:
                record["doubt"] = DOUBTS[code]
        if self.fit:
            least = dict(zip(classes, self.fit.least_shares, strict=True))
            for record, row in zip(
                records, self.fit.share_beyond(answers.class_distance.T).tolist(), strict=True
            ):
                record["conformity"] = dict(zip(record["membership"], row, strict=False))
                record["min_conformity"] = least
        if self.outputs:
            for record, code, row in zip(
                records, answers.code.tolist(), answers.values.T.tolist(), strict=True
            ):
                record["quantities"] = {
                    output.name: _amount(output, value if code < Code.FITS_NO_CLASS else math.nan)
                    for output, value in zip(self.outputs, row, strict=True)
                }
        if answers.log_typicality is not None:
            for record, row in zip(records, np.exp(answers.log_typicality.T).tolist(), strict=True):
                record["typicality"] = dict(zip(record["membership"], row, strict=False))
        if answers.noise is not None:
            for record, noise in zip(records, answers.noise.tolist(), strict=True):
                record["noise"] = noise if record["membership"] else None
        return records

    def to_frame(self) -> Any:
        """A pandas frame of the records, indexed as the frame that was judged, or by sample id."""
        return new_frame([as_columns(record, self.classes) for record in self.records()], index=self.index)

    def _names(self, indices: NDArray[Any]) -> Words:
        names: Words = np.array([*self.classes, None], dtype=object)[indices]
        return names

    def _where_known(self, values: Floats) -> Floats:
        return np.where(self.answers.nearest < 0, np.nan, values)


def _amount(output: QuantityOutput, value: float) -> Amount:
    known = math.isfinite(value)
    low, high, in_range = output.interval.around(value) if known else (None, None, None)
    return {
        "value": value if known else None,
        "low": low,
        "high": high,
        "unit": output.unit,
        "in_range": in_range,
        "repeatability": output.interval.repeatability or None,
    }
