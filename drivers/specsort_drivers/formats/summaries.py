"""Means, totals and the like among a table's spectra: suspected by their names, confirmed by their values."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from specsort_drivers.formats.headings import names_sample, names_spectra
from specsort_drivers.formats.unit_names import fold
from specsort_models.units import Floats

_log = logging.getLogger(__name__)

_Named = Sequence[tuple[str, Sequence[str]]]
_STATISTIC = re.compile(
    r"(?:grand )?totals?|mean|median|st(?:andar)?d?\.? ?dev(?:iation|\.)?|mittelwert|summe|moyenne|promedio"
    r"|平均值?|合计|标准差"
)
# These are also names, grades and abbreviations.
_MAYBE_STATISTIC = re.compile(r"sum|average|avg|min|max|r?sd|std|cv")
# The first match wins. A pivot table's "total" is whichever statistic it shows.
_STATISTICS: dict[str, list[Callable[..., Any]]] = {
    "total|sum|合计": [np.sum, np.mean],
    "median": [np.median],
    "min": [np.min],
    "max": [np.max],
    "st|sd|cv|标准差": [np.std, partial(np.std, ddof=1)],
    "": [np.mean],
}
_POINTS_COMPARED = 16
# Past this many, the word is the table's way of marking its summaries, and no sample's name.
_MOST_CHECKED = 50


def summaries(named: _Named, values: Callable[[], Floats]) -> set[int]:
    """Which spectra to leave out. `named` has their texts under each heading; `values` gives one row each."""
    if not (suspects := _suspects(named)):
        return set()
    y = values()
    if len(suspects) == len(y):  # where only the means were kept, they are the measurements
        means = {at for at, word in suspects.items() if _statistics(word)[0] in (np.mean, np.median)}
        suspects = {at: word for at, word in suspects.items() if means and at not in means}
    elif len(suspects) <= _MOST_CHECKED:
        y = np.nan_to_num(y[:, :: y.shape[1] // _POINTS_COMPARED + 1], posinf=0, neginf=0)
        plain = np.setdiff1d(np.arange(len(y)), list(suspects))
        typical = np.median(y[plain], axis=0)
        distances = np.median(np.abs(y - typical), axis=1)
        groups = _groups(named, plain)
        suspects = {
            at: word
            for at, word in suspects.items()
            if distances[at] > 3 * distances[plain].max() + 0.5 * np.median(np.abs(typical))
            or any(
                _summarises(word, y[at], y[rows]) for rows in [plain, *_runs(at, plain), *groups] if len(rows)
            )
        }
    if suspects:
        words = ", ".join(map(repr, sorted(set(suspects.values()))))
        _log.warning("Left out %d summaries of the other spectra: %s.", len(suspects), words)
    return set(suspects)


def _runs(at: int, plain: np.ndarray) -> Iterator[np.ndarray]:
    """The unbroken runs of spectra before and after a suspect, and the last few replicates before it."""
    runs = np.split(plain, np.flatnonzero(np.diff(plain) > 1) + 1)
    before = [run for run in runs if run[0] < at]
    for run in before[-1:]:
        yield from (run[-count:] for count in {len(run), *range(2, min(len(run), 6))})
    yield from runs[len(before) :][:1]


def _groups(named: _Named, plain: np.ndarray) -> list[np.ndarray]:
    """The classes, or whatever else divides the spectra into a few groups."""
    groups: list[np.ndarray] = []
    for _, texts in named[:8]:
        members = defaultdict[str, list[int]](list)
        for at in plain.tolist():
            members[texts[at]].append(at)
        if len(members) <= 20:
            groups += (np.array(rows) for rows in members.values() if len(rows) > 1)
    return groups


def _summarises(word: str, row: Floats, rows: Floats) -> bool:
    """Equal to the statistic that the word names, but for its rounding."""
    decimals = next((count for count in range(7) if np.allclose(row, row.round(count), 0, 1e-12)), 7)
    slack = 0.51 * 10.0**-decimals + 0.02 * rows.std(axis=0) + 1e-4 * np.abs(row)
    statistics = _statistics(word)[: None if len(rows) > 1 else 1]
    return any((np.abs(statistic(rows, axis=0) - row) <= slack).mean() > 0.8 for statistic in statistics)


def _statistics(word: str) -> list[Callable[..., Any]]:
    return next(found for words, found in _STATISTICS.items() if re.search(words, fold(word)))


def _suspects(named: _Named) -> dict[int, str]:
    sure: dict[int, str] = {}
    maybe: dict[int, str] = {}
    worded: set[int] = set()
    for heading, texts in named:
        is_id, counts = names_sample(heading), Counter(texts)
        folded = {text: fold(text) for text in counts if len(text) < 20 and not text[-1:].isdigit()}
        for found, words in ((sure, _STATISTIC), (maybe, _MAYBE_STATISTIC)):
            telling = {text for text, plain in folded.items() if words.fullmatch(plain)}
            for at in (at for at, text in enumerate(texts) if text in telling):
                text = texts[at]
                is_run = texts[max(at - 1, 0) : at + 2].count(text) > 1
                is_a_class = counts[text] > 1 and (is_run or names_spectra(heading))
                if is_id or not (at in worded or is_a_class):
                    found[at] = text
        worded.update(at for at, text in enumerate(texts) if text and not text.isdigit())
    end = len(named[0][1]) - 1 if named else 0
    for at in sorted(maybe, reverse=True):
        if at == end or at - 1 in sure or at + 1 in sure:
            sure[at] = maybe[at]
    return sure
