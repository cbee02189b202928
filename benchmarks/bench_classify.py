"""`model.classify`, gate included, on synthetic spectra of 971 points and of ten times as many.

ONNX Runtime does the folded arithmetic of MSC, PCA and LDA in float64, is checked to give the same answers,
and gets batches in the chunks that suit it best. Each built-in recipe is set against that same graph, though
all but `pca-lda` and `auto` do more work after it. `auto` with kernel models is timed on classes that no
straight boundary separates.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import onnx
import onnxruntime
from chemotools.scatter import MultiplicativeScatterCorrection
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from benchmarks.harness import Figure, side_by_side
from benchmarks.inputs import CLASS_RECIPES, POINTS, synthetic
from specsort_models.recipes import parse_recipe
from specsort_models.training import train
from tests.auto.samples import crossed

BATCH = 20_000
# The cabbage recipe with the classifier that both peers have. Clustering would only add to their work.
SHARED = "MSC, PCA, LDA"
SHARED_RECIPE = """steps = [
    {method = "MSC"}, {method = "PCA", n_components = 23}, {method = "LDA"}, {method = "NearestMean"}
]"""


def onnx_session(model):
    """The same folded arithmetic in float64, with every row in one matrix product."""
    frozen, gate, fit = model.frozen, model.frozen.gate, model.frozen.fit
    span, bins = fit.means.shape[1], np.searchsorted(fit.edges, np.arange(len(model.x)), "right") - 1
    k, rows = len(gate.loadings), frozen.projection.rows
    constants = {
        "slope": gate.slope[:, None],
        "centre": gate.centre,
        "bank": np.vstack([gate.loadings, rows]).T,
        "split": np.array([k, len(rows)]),
        "last": np.array([1]),
        "offset": frozen.projection.offset + rows @ gate.centre,
        "sharpness": 1 / frozen.classes.decision.temperatures,
        "binning": (bins[:, None] == np.arange(len(fit.centre))) / np.diff(fit.edges),
        "whitening": fit.whitening.T,
        "white_offset": -fit.whitening @ fit.centre,
        "spanned": np.array([span, len(fit.whitening) - span]),
        "class_cross": -2 * fit.means.T,
        "class_lengths": (fit.means**2).sum(axis=1),
        **dict(zip(["by_whole", "by_span", "constant"], fit.coefficients.T, strict=True)),
        "precision": gate.precision[:, None],
        "cross": -2 * (gate.means * gate.precision).T,
        "lengths": gate.means**2 @ gate.precision,
        "q_weight": np.array(gate.q_weight),
        "m_weight": np.array(gate.m_weight),
    }
    steps = """
        strength = MatMul(y, slope)
        level = ReduceMean(y, last)
        centred = Sub(y, level)
        corrected = Div(centred, strength)
        e = Sub(corrected, centre)
        products = MatMul(e, bank)
        s, features = Split<axis=1>(products, split)
        whole = ReduceSumSquare(e, last)
        explained = ReduceSumSquare(s, last)
        q = Sub(whole, explained)
        squares = Mul(s, s)
        own = MatMul(squares, precision)
        mixed = Gemm(s, cross, lengths)
        closest = ReduceMin(mixed, last)
        m = Add(own, closest)
        q_part = Mul(q, q_weight)
        m_part = Mul(m, m_weight)
        gate_score = Add(q_part, m_part)
        scores = Add(features, offset)
        nearest = ArgMax<axis=1, keepdims=0>(scores)
        top = ReduceMax(scores, last)
        gaps = Sub(scores, top)
        by_pair = Gather(sharpness, nearest)
        logits = Mul(gaps, by_pair)
        membership = Softmax<axis=1>(logits)
        binned = MatMul(y, binning)
        white = Gemm(binned, whitening, white_offset)
        inside, outside = Split<axis=1>(white, spanned)
        rest = ReduceSumSquare(outside, last)
        length = ReduceSumSquare(inside, last)
        crossed = Gemm(inside, class_cross, class_lengths)
        span = Add(crossed, length)
        all = Add(span, rest)
        logarithm = Log(all)
        root = Sqrt(span)
        fourth = Sqrt(root)
        first = Mul(logarithm, by_whole)
        second = Mul(fourth, by_span)
        distance = Sum(first, second, constant)
    """
    graph = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> classify (double[n, {len(model.x)}] y) => '
        "(double[n, c] membership, int64[n] nearest, double[n, 1] gate_score, double[n, c] distance)"
        f"{{{steps}}}"
    )
    graph.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in constants.items())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def scikit_learn_classifier(spectra):
    """MSC once, then PCA and LDA for the class, and a second PCA for the gate's Q and M."""
    msc = MultiplicativeScatterCorrection().fit(spectra.y)
    corrected = msc.transform(spectra.y)
    pipeline = make_pipeline(PCA(23), LinearDiscriminantAnalysis()).fit(corrected, spectra.labels)
    pca = PCA(15).fit(corrected)
    within = LinearDiscriminantAnalysis(store_covariance=True).fit(pca.transform(corrected), spectra.labels)
    inverse = np.linalg.inv(within.covariance_)

    def classify(y):
        corrected = msc.transform(y)
        scores = pca.transform(corrected)
        q = ((corrected - pca.mean_) ** 2).sum(axis=1) - (scores**2).sum(axis=1)
        gaps = scores[:, None] - within.means_
        return (
            softmax(pipeline.decision_function(corrected), axis=1),
            q,
            np.vecdot(gaps @ inverse, gaps).min(1),
        )

    return classify


def measure(points, count, recipes):
    training, batch = synthetic(160, points), synthetic(count, points, seed=1).y
    one, shared = batch[:1], train(training, parse_recipe(SHARED_RECIPE))
    session, plain = onnx_session(shared), scikit_learn_classifier(training)
    membership, _, gate_score, distance = session.run(None, {"y": batch[:100]})
    np.testing.assert_allclose(membership, shared.classify(batch[:100]).membership, atol=1e-9)
    np.testing.assert_allclose(gate_score[:, 0], shared.classify(batch[:100]).gate_score, rtol=1e-9)

    np.testing.assert_allclose(distance.T, shared.classify(batch[:100]).answers.class_distance, atol=1e-6)

    def in_chunks(size):
        return lambda: [session.run(None, {"y": batch[i : i + size]}) for i in range(0, count, size)]

    models = {SHARED: shared} | {f"`{name}`": train(training, name) for name in recipes}
    single = side_by_side(
        {name: partial(model.classify, one) for name, model in models.items()}
        | {"onnx": lambda: session.run(None, {"y": one}), "sklearn": lambda: plain(one)},
        rounds=25,
    )
    chunks = {f"{size} rows": in_chunks(size) for size in (16, 32, 64, 256)}
    many = side_by_side({name: partial(model.classify, batch) for name, model in models.items()} | chunks)
    best, alone = min(chunks, key=many.get), f"One spectrum of {points:,} points"
    yield Figure(f"{alone}, {SHARED}", single[SHARED], "scikit-learn + chemotools", single["sklearn"])
    for name in models:
        yield Figure(f"{alone}, {name}", single[name], "ONNX Runtime", single["onnx"])
    for name in models:
        work = f"{count:,} spectra of {points:,} points, {name}"
        yield Figure(work, many[name], "ONNX Runtime", many[best], f"chunks of {best}")


def with_kernel_models():
    x = np.linspace(1000, 2500, POINTS)
    models = {name: train(crossed(160, x=x), name) for name in ("auto", "pca-lda")}
    assert models["auto"].manifest.outputs[0].head == "ensemble"
    batch = crossed(BATCH, 1, x).y
    for work, y in {"One spectrum": batch[:1], f"{BATCH:,} spectra": batch}.items():
        times = side_by_side({name: partial(model.classify, y) for name, model in models.items()})
        yield Figure(f"{work}, `auto` with kernel models", times["auto"], "`pca-lda`", times["pca-lda"])


def run() -> Iterator[Figure]:
    yield from measure(POINTS, BATCH, CLASS_RECIPES)
    yield from with_kernel_models()
    yield from measure(10 * POINTS, BATCH // 10, ["auto"])
