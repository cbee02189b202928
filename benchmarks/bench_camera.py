"""Simulated FX10e lines (1024 x 224) on one core, from raw counts to class, memberships and gate.

The NumPy peer is the same `pca-lda` model folded by hand into one float32 matrix product a line; its answers
are checked against ours. The scikit-learn peer is the unfolded pipeline, in float32. Models are trained on
128 spectra. `specsort map` is timed as a whole command, and its memory is the process's peak.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from chemotools.scatter import StandardNormalVariate
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import specsort
from benchmarks.harness import Figure, side_by_side
from specsort.imaging import SortingOptions
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.sorter import Sorter
from specsort_drivers.simulators.belt import FULL_SCALE, Belt
from specsort_drivers.specim.recording import Recorder
from specsort_models.runtime.kernels import SPREAD

LINES, FX10E_RATE = 64, 327
RECIPES = ("pca-lda", "auto", "fruit", "cabbage", "milk", "chrysanthemum")


def pixel_set(belt, dark, white, per_class=32):
    """Single pixels of as many different fruit, so that the gate passes most pixels."""
    items = [item for row in range(per_class) for item in belt.row(row)]
    places = [
        (int(item.line + item.radius * (n % 7 + 2) / 10), int(item.column)) for n, item in enumerate(items)
    ]
    y = [((belt.frames(line, 1)[0] - dark) / (white - dark))[:, sample] for line, sample in places]
    labels = [item.label for item in items]
    return specsort.Spectra(belt.wavelengths, y, x_unit="nm", y_unit="reflectance", labels=labels)


def moved(model, standards):
    """To a camera with wider bands, less gain and a wavy baseline."""
    y, waves = standards.y, np.sin(np.outer([1, 2, 3], np.linspace(0, np.pi, len(standards.x))))
    baseline = np.random.default_rng(0).normal(0.01, 0.004, (len(y), len(waves))) @ waves
    return model.transfer(standards.replace(y=0.55 * y + 0.35 * np.roll(y, 1, axis=1) + baseline), standards)


def folded_numpy(model, dark, white):
    frozen = model.frozen.astype(np.float32)
    gate, projection, points = frozen.gate, frozen.projection, len(dark)
    assert (projection.divisors == SPREAD).all() and len(projection.rows) == len(model.classes)
    gain, offset = (1 / (white - dark)).astype(np.float32), dark.astype(np.float32)
    # Every row ignores a spectrum's level, so nothing need be centred.
    rows = np.vstack([gate.slope, gate.centre, gate.loadings])
    bank = np.vstack([np.ones(points), rows - rows.mean(axis=1, keepdims=True), projection.rows])
    bank, k = bank.astype(np.float32), len(gate.loadings)
    shift, centre_squared = (gate.loadings @ gate.centre)[:, None], gate.centre @ gate.centre
    cross, lengths = -2 * gate.means * gate.precision, (gate.means**2 @ gate.precision)[:, None]
    q_weight, m_weight, weakest, strongest, lowest, highest = gate.limits
    values, fit = np.empty_like(gain), frozen.fit
    bins = np.searchsorted(fit.edges, np.arange(points), "right") - 1
    binning = ((bins[:, None] == np.arange(len(fit.centre))) / np.diff(fit.edges)).T.astype(np.float32)

    def classify_some(frames):
        table = np.empty((len(frames), len(bank) + 1, frames.shape[2]), np.float32)
        whitened = np.empty((len(frames), len(fit.whitening), frames.shape[2]), np.float32)
        for frame, out, white in zip(frames, table, whitened, strict=True):
            np.copyto(values, frame)
            np.multiply(np.subtract(values, offset, out=values), gain, out=values)
            np.matmul(bank, values, out=out[1:])
            np.matmul(fit.whitening, binning @ values - fit.centre[:, None], out=white)
            np.einsum("bs,bs->s", values, values, out=out[0])
        table = table.swapaxes(0, 1).reshape(len(bank) + 1, -1)
        level, strength = table[1] / points, table[2] + np.float32(gate.fixed_scale)
        squares = table[0] - level * table[1]
        components = table[4 : 4 + k] / strength - shift
        squared = components * components
        q = (squares / strength - 2 * table[3]) / strength + centre_squared - squared.sum(axis=0)
        m = gate.precision @ squared + (cross @ components + lengths).min(axis=0)
        usual = (weakest <= strength) & (strength <= strongest) & (lowest <= level) & (level <= highest)
        scores = table[4 + k :] / np.sqrt(squares / (points - 1)) + projection.offset[:, None]
        nearest = scores.argmax(axis=0)
        membership = np.exp((scores - scores.max(axis=0)) / frozen.classes.decision.temperatures[nearest].T)
        membership /= membership.sum(axis=0)
        good = usual & (q_weight * q + m_weight * m <= 1) & (frames.max(axis=1).ravel() < FULL_SCALE)
        good &= membership.max(axis=0) >= frozen.classes.decision.min_confidence
        white = whitened.swapaxes(0, 1).reshape(len(fit.whitening), -1)
        span = ((white[: fit.means.shape[1]] - fit.means[nearest].T) ** 2).sum(axis=0)
        whole = span + np.einsum("kn,kn->n", white[fit.means.shape[1] :], white[fit.means.shape[1] :])
        by_whole, by_span, constant = fit.coefficients[nearest].T
        good &= by_whole * np.log(whole) + by_span * span**0.25 + constant <= fit.limits[nearest]
        return np.where(good, nearest, -1), membership

    def classify(frames):
        parts = [classify_some(frames[at : at + 8]) for at in range(0, len(frames), 8)]
        return [np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)]

    return classify


def scikit_learn(spectra, dark, white):
    y = spectra.y.astype(np.float32)
    smooth = FunctionTransformer(lambda y: savgol_filter(y, 11, 2))
    features = make_pipeline(StandardNormalVariate(), smooth, PCA(15)).fit(y)
    lda = LinearDiscriminantAnalysis(store_covariance=True).fit(features.transform(y), spectra.labels)
    inverse, pca = np.linalg.inv(lda.covariance_).astype(np.float32), features[-1]
    offset, span = dark.astype(np.float32), (white - dark).astype(np.float32)

    def classify_line(frame):
        smoothed = features[:-1].transform(((frame - offset) / span).T)
        scores = pca.transform(smoothed)
        gaps = scores[:, None] - lda.means_
        q = ((smoothed - pca.mean_) ** 2).sum(axis=1) - (scores**2).sum(axis=1)
        return lda.predict_proba(scores), q, np.vecdot(gaps @ inverse, gaps).min(axis=1), frame.max(axis=0)

    return lambda frames: [classify_line(frame) for frame in frames]


def mapped(model_file, belt, frames, lines):
    """Seconds and peak megabytes of the command. A child's own peak starts from its parent's, hence /proc."""
    with tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(Path(folder, "belt"), belt.info, belt.references())
        for _ in range(lines // len(frames)):
            recorder.write(frames)
        recorder.close()
        report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
        command = [sys.executable, "-c", f"{report}; from specsort.cli import main; main()"]
        start = time.perf_counter()
        output = subprocess.check_output(
            [*command, "map", model_file, recorder.path, "-o", folder], text=True
        )
        return time.perf_counter() - start, int(output.split("VmHWM:")[1].split()[0]) / 1024


def rate(seconds):
    return f"{1 / seconds:,.0f} lines/s"


def run() -> Iterator[Figure]:
    belt = Belt()
    references, rows = belt.references(), belt.frames(0, 256)
    frames = np.ascontiguousarray(rows[:: len(rows) // LINES])
    dark, white = references.dark.frames.mean(axis=0), references.white.frames.mean(axis=0)
    spectra = pixel_set(belt, dark, white)
    models = {name: specsort.train(spectra, name) for name in RECIPES}
    models["pca-lda, moved"] = moved(models["pca-lda"], spectra[::9])
    lines = {name: model.for_camera(belt.wavelengths, dark, white) for name, model in models.items()}
    folded, plain = folded_numpy(models["pca-lda"], dark, white), scikit_learn(spectra, dark, white)
    ours, theirs = lines["pca-lda"].classify(frames), folded(frames)[0]
    assert (np.where(ours.verdict == "classified", ours.nearest_index, -1).ravel() == theirs).mean() > 0.99
    assert (theirs >= 0).mean() > 0.1
    options = SortingOptions()
    sorter = Sorter(models["pca-lda"], Radiometry(belt.info, references, options), options, "belt")

    times = side_by_side(
        {name: lambda line=line: line.classify(frames) for name, line in lines.items()}
        | {"numpy": lambda: folded(frames), "sklearn": lambda: plain(frames)}
        | {"objects": lambda: sorter.push(frames)},
        rounds=15,
    )
    times = {name: seconds / LINES for name, seconds in times.items()}
    for key, peer in {"numpy": "hand-folded float32 NumPy", "sklearn": "scikit-learn"}.items():
        yield Figure("A line, pca-lda", times["pca-lda"], peer, times[key], rate(times["pca-lda"]))
    others = {name: name for name in models if name != "pca-lda"} | {"objects": "pca-lda, with objects"}
    for key, work in others.items():
        yield Figure(f"A line, {work}", times[key], "the FX10e's top rate", 1 / FX10E_RATE, rate(times[key]))

    with tempfile.NamedTemporaryFile(suffix=".specsort") as file:
        Path(file.name).write_bytes(models["pca-lda"].to_bytes())
        mapped(file.name, belt, rows, len(rows))
        for count in (512, 5120):
            seconds, megabytes = mapped(file.name, belt, rows, count)
            size = f"{count:,} lines, {count * belt.info.line_bytes / 1e9:.2f} GB"
            yield Figure(f"`specsort map`, {size}", seconds, note=f"{megabytes:.0f} MB of memory")
