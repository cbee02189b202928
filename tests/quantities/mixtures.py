"""Spectra of known mixtures, with scatter, noise and an error in the reference method."""

import numpy as np

from specsort import Spectra

X = np.linspace(1000, 1800, 60)
REFERENCE_ERROR = 0.1


def band(centre, width=45):
    return np.exp(-0.5 * ((X - centre) / width) ** 2)


def mixtures(count=60, seed=0, replicates=1, noise=3e-4, fat=None):
    """Fat from 1 to 9%, protein from 2 to 4, and two kinds that differ in one band."""
    random = np.random.default_rng(seed)
    fat = random.uniform(1, 9, count) if fat is None else fat
    protein, kind = random.uniform(2, 4, count), np.arange(count) % 2
    amounts = np.column_stack([0.02 * fat, 0.03 * protein, 0.05 * kind, random.uniform(0.4, 0.5, count)])
    y = (amounts @ [band(1200), band(1500), band(1700), band(1420, 150)]).repeat(replicates, axis=0)
    y += random.normal(0.2, 0.01, (len(y), 1)) + random.normal(0, noise, y.shape)
    measured = fat + random.normal(0, REFERENCE_ERROR, count)
    return Spectra(
        X,
        y,
        x_unit="nm",
        samples=np.repeat([f"lot {seed}x{number}y" for number in range(count)], replicates),
        labels=np.array(["cow", "goat"])[kind].repeat(replicates),
        quantities={"fat": measured.repeat(replicates), "protein": protein.repeat(replicates)},
        quantity_units={"fat": "%"},
    )


def fat_alone(*arguments, **options):
    spectra = mixtures(*arguments, **options)
    return spectra.replace(labels=None, quantities={"fat": spectra.quantities["fat"]})


def write_table(path, spectra, headings=("sample", "Fat (%)")):
    rows = [
        [*headings, *X],
        *([s, f, *y] for s, f, y in zip(spectra.samples, spectra.quantities["fat"], spectra.y, strict=True)),
    ]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows) + "\n")
    return path
