"""Spectra as the files and request bodies that users send."""

import pandas as pd


def table(spectra):
    """A labelled CSV with one spectrum in each row."""
    frame = pd.DataFrame(spectra.y, columns=[f"{x:.4f}" for x in spectra.x])
    frame.insert(0, "class", [f"class {label}" for label in spectra.labels])
    frame.insert(0, "sample", [f"s{row}" for row in range(len(spectra))])
    return frame.to_csv(index=False, float_format="%.6f").encode()
