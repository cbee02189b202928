"""A capture at a glance, for `specsort inspect`."""

from typing import Any

import numpy as np

from specsort_drivers.specim.capture import Capture

_AVERAGED_BYTES = 1 << 26


def summarise(capture: Capture) -> dict[str, Any]:
    """A spectrum's record: the stored values' mean, over evenly spaced lines where there are many."""
    cube, info = capture.cube, capture.info
    frames = cube.spread(max(_AVERAGED_BYTES // info.line_bytes, 1))
    finite = np.isfinite(frames)
    with np.errstate(invalid="ignore"):
        mean = frames.sum(axis=(0, 2), dtype=np.float64, where=finite) / finite.sum(axis=(0, 2))
    listed = info.wavelengths is not None
    x = np.arange(info.bands) if info.wavelengths is None else info.wavelengths
    least, most = np.fmin.reduce(frames, None), np.fmax.reduce(frames, None)
    facts = {
        "cube": f"{cube.lines} lines x {info.columns} columns x {info.bands} bands"
        + ", simulated" * info.simulated,
        "file": f"{cube.path.name} ({info.dtype.name}, {cube.header.interleave.upper()})",
        "wavelengths": f"{x.min():.6g} to {x.max():.6g} nm" if listed else "not listed",
        "values": f"{least:.6g} to {most:.6g}" + f" in {len(frames)} lines" * (len(frames) < cube.lines),
        "references": ", ".join(capture.references.present()).replace("_", " ") or "none",
        "sensor": info.sensor,
        "exposure": info.exposure_ms and f"{info.exposure_ms:g} ms",
        "rate": info.rate and f"{info.rate:g} lines/s",
        "binning": info.binning and " x ".join(map(str, info.binning)),
        "classes": ", ".join(cube.header.items("class names")),
        "warnings": " ".join(capture.warnings),
    }
    return {
        "x": np.sort(x),
        "y": mean[np.argsort(x)],
        "x_unit": "nm" if listed else None,
        "y_unit": None,
        "sample": capture.name,
        "label": None,
        "simulated": info.simulated,
        "metadata": {name: fact for name, fact in facts.items() if fact},
    }
