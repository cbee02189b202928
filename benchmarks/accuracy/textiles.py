"""The FX17 textiles, leaving one swatch of each class out, through the camera's float32 kernels."""

import sys

import numpy as np

import specsort
from tests.support import DATA


def leave_one_swatch_out(recipe):
    """For every patch: whether its nearest class is right, and its verdict."""
    with np.load(DATA / "specim/fx17_textiles/textiles.npz") as data:
        x, y, swatch, labels = data["wavelength"], data["X"], data["swatch"], data["classes"][data["y"]]
    samples = [f"{label} {number}" for label, number in zip(labels, swatch, strict=True)]
    spectra = specsort.Spectra(x, y, labels=labels, samples=samples)
    right, verdicts = [], []
    for out in np.unique(swatch):
        model, frame = specsort.train(spectra[swatch != out], recipe), y[swatch == out].T
        result = model.for_camera(x, np.zeros(frame.shape)).classify(frame)
        right.append(result.nearest[0] == labels[swatch == out])
        verdicts.append(result.verdict[0])
    return np.concatenate(right), np.concatenate(verdicts)


if __name__ == "__main__":
    print("| Recipe | Nearest class right | Given a label | Label right |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or ("pixels", "auto", "pca-lda"):
        right, verdicts = leave_one_swatch_out(name)
        labelled = verdicts == "classified"
        share = f"{right[labelled].mean():.1%}" if labelled.any() else ""
        print(f"| `{name}` | {right.mean():.1%} | {labelled.mean():.1%} | {share} |", flush=True)
