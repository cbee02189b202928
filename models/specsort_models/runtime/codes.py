"""Why a spectrum gets its verdict: a code for the kernels, and words for the user."""

from enum import IntEnum

import numpy as np

from specsort_models.results import Doubt, Verdict


class Code(IntEnum):
    CLASSIFIED = 0
    EDGE = 1
    UNSURE = 2
    DISPUTED = 3
    FITS_NO_CLASS = 4
    OUTLIER = 5
    WEAK = 6
    STRONG = 7
    SHIFTED = 8
    UNLIKE = 9
    FLAT = 10
    NOT_FINITE = 11


DOUBTS: dict[int, Doubt] = {Code.EDGE: "edge", Code.UNSURE: "unsure", Code.DISPUTED: "disputed"}
# Older results keep a doubt's words alone, and their sample's verdict goes by them. Never reword one.
_WORDS: dict[Code, tuple[Verdict, str]] = {
    Code.CLASSIFIED: ("classified", "It resembles the training spectra and clearly belongs to one class."),
    Code.UNSURE: (
        "ambiguous",
        "The confidence is too low to name one class. Scan again or confirm another way.",
    ),
    Code.DISPUTED: (
        "ambiguous",
        "It is most typical of one class but has its largest membership in another.",
    ),
    Code.EDGE: (
        "ambiguous",
        "It lies at the edge of its nearest class: an unusual sample, a close relative or a blend.",
    ),
    Code.FITS_NO_CLASS: ("unknown", "It lies far outside every trained class: another material or a blend."),
    Code.OUTLIER: (
        "unknown",
        "It differs from the training spectra: another material, a contaminant or a poor scan.",
    ),
    Code.WEAK: (
        "unknown",
        "The signal is much weaker than in training. Check the amount of sample, its contact and the units.",
    ),
    Code.STRONG: (
        "unknown",
        "The signal is much stronger than in training. Check the amount of sample and the units.",
    ),
    Code.SHIFTED: ("unknown", "The baseline is far from where it was in training. Take a new background."),
    Code.UNLIKE: (
        "unknown",
        "It does not resemble the training spectra at all. Check the sample and the units.",
    ),
    Code.FLAT: ("bad_scan", "The spectrum is a flat line. Check that there is a sample, and scan again."),
    Code.NOT_FINITE: (
        "bad_scan",
        "The spectrum has a missing or infinite value (NaN) in the range that the model uses.",
    ),
}

VERDICTS = np.array([_WORDS[code][0] for code in Code], dtype=object)
REASONS = np.array([_WORDS[code][1] for code in Code], dtype=object)
# For a model without classes.
PLAIN_VERDICTS = np.array(["measured", *VERDICTS[1:]], dtype=object)
PLAIN_REASONS = np.array(["It resembles the training spectra.", *REASONS[1:]], dtype=object)
