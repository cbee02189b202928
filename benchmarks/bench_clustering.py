"""Fuzzy clustering, per iteration: FCM against scikit-fuzzy, and the other methods against plain NumPy.

Both sides cluster the same Gaussian blobs from the same start, on one thread, with m = 2 unless stated.
Ours is a whole `fit` divided by its iterations, so it also pays for copying and for the final memberships.
The NumPy versions are the tests' oracle, `tests/methods/naive.py`.
"""

import tracemalloc
from collections.abc import Iterator

import numpy as np
from skfuzzy import cmeans

import specsort_models
from benchmarks.harness import Figure, side_by_side
from tests.methods import naive

OTHERS = "GK", "IPCM", "GKIPCM", "FGNC", "NDCM", "KHM", "FKHM", "FKCN", "FKHKCN"
# Points, features, clusters, iterations.
SMALL, TALL, WIDE = (72, 3, 4, 100), (200_000, 3, 4, 50), (100_000, 20, 8, 50)


def blobs(n, d, c):
    random = np.random.default_rng(0)
    means = random.normal(0, 3, (c, d))
    return means[random.integers(c, size=n)] + random.normal(size=(n, d)), means + random.normal(size=(c, d))


def compare(method, size, m=2.0):
    n, d, c, iterations = size
    x, start = blobs(n, d, c)
    options = {} if method == "KHM" else {"m": m}
    # The peers keep one pace from the first iteration to the last, except on the Kohonen schedule.
    theirs = iterations if size == SMALL else 3
    if method == "FCM":
        u, columns = naive.share(naive.euclidean(x, start, 1), m), x.T.copy()
        peer, work = "scikit-fuzzy", lambda: cmeans(columns, c, m, error=0, maxiter=theirs, init=u)
    else:
        peer, work = "plain NumPy", lambda: naive.centres(method, x, start, theirs, m)
    ours = getattr(specsort_models, method)(max_iter=iterations, tol=0, init=start, **options)
    seconds = side_by_side({"ours": lambda: ours.fit(x), "theirs": work}, rounds=15 if size == SMALL else 3)
    tracemalloc.start()
    ours.fit(x)
    memory = tracemalloc.get_traced_memory()[1] / (x.nbytes + ours.membership_.nbytes)
    tracemalloc.stop()
    note = "" if size == SMALL else f"peak memory {memory:.1f}x input and memberships"
    name = f"{method}{f', m = {m}' if m != 2 else ''}, {n:,} x {d}, {c} clusters"
    return Figure(name, seconds["ours"] / iterations, peer, seconds["theirs"] / theirs, note)


def run() -> Iterator[Figure]:
    for m in (2.0, 2.5):
        for size in (SMALL, TALL, WIDE):
            yield compare("FCM", size, m)
    for method in OTHERS:
        for size in (SMALL, TALL):
            yield compare(method, size)
