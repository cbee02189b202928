"""Classes and ids that are written once for several spectra, as merged cells are saved in text."""

import logging
from itertools import pairwise

from specsort_drivers.formats import headings

_log = logging.getLogger(__name__)


def fill_merged(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """An empty class may as well be an unknown one, so it is filled only where the table bears that out."""
    ids = [texts for heading, texts in columns.items() if headings.names_sample(heading) and any(texts)]
    filled = dict(columns)
    for heading, texts in columns.items():
        if not (texts[0] and not texts[-1] and any(texts[1:])) or any(map(all, pairwise(texts))):
            continue
        written, gaps = [text for text in texts if text], [at for at, text in enumerate(texts) if not text]
        heads_runs = len(set(written)) == len(written) and len(gaps) > len(written)
        if heads_runs or any(all(own[at] in ("", own[at - 1]) for at in gaps) for own in ids):
            filled[heading] = texts = list(texts)
            for at in gaps:
                texts[at] = texts[at - 1]
            _log.warning("Took %d empty cells of %r for merged with the one before.", len(gaps), heading)
    return filled
