"""Real spectra of three instruments and of five seasons, with a quantity or its thirds as classes."""

import numpy as np

import specsort
from tests.support import DATA


def _parts(name, column, quantity, classes):
    spectra = specsort.read(
        DATA / "challenges" / f"{name}.csv", label_from=column, sample_from="sample", quantities=[quantity]
    )
    parts, values = spectra.labels, spectra.quantities[quantity]
    thirds = np.array(["low", "middle", "high"])[np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)]
    spectra = spectra.replace(labels=thirds, quantities={}) if classes else spectra.replace(labels=None)
    return {str(part): spectra[parts == part] for part in np.unique(parts)}


def corn(classes=False):
    return _parts("corn", "instrument", "protein", classes)


def cassava(classes=False):
    return _parts("cassava", "year", "tbc", classes)
