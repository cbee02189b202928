"""The ten clustering methods in plain NumPy, from their formulas: an oracle, and the benchmark's peer.

Arrays are (clusters, points), which is NumPy's faster layout here.
"""

import numpy as np
from scipy.linalg import eigh


def share(costs, m):
    powers = costs ** (-1 / (m - 1))
    return powers / powers.sum(axis=0)


def euclidean(x, v, sigma2):
    return np.maximum(((x - v[:, None]) ** 2).sum(axis=2), 1e-12 * sigma2)


def scatter_distances(x, v, a, sigma2):
    distances, rho = [], []
    for centre, weight in zip(v, a, strict=True):
        e = x - centre
        values, vectors = np.linalg.eigh((e.T * weight) @ e / weight.sum())
        values = np.maximum(values, max(values[-1] / 1e6, 1e-12 * sigma2))
        rho.append(np.exp(np.log(values).mean()))
        distances.append(rho[-1] * ((e @ vectors) ** 2 @ (1 / values)))
    return np.maximum(distances, 1e-12 * sigma2), np.array(rho)[:, None]


def discriminants(x, v, a):
    (c, d), e, f = v.shape, x - x.mean(axis=0), v - x.mean(axis=0)
    between, total = (f.T * a.sum(axis=1)) @ f, (e.T * a.sum(axis=0)) @ e
    psi = eigh(between, total + 1e-9 * np.trace(total) / d * np.eye(d))[1][:, ::-1][:, : min(c - 1, d)]
    return psi / np.linalg.norm(psi, axis=0)


def noise_memberships(distances, m, sigma2):
    delta2 = sigma2 * share(distances, m) / (m**2 * len(distances))
    g = (delta2 / distances) ** (1 / (m - 1))
    return g / (1 + g.sum(axis=0))


def centres(method, x, v, iterations, m=2.0, q=2.5):
    sigma2 = x.var(axis=0).sum()
    if method in ("GK", "IPCM", "GKIPCM", "NDCM"):
        distances = euclidean(x, v, sigma2)
        a = share(distances, m) ** m
        eta = ((a * distances).sum(axis=1) / a.sum(axis=1))[:, None]
    for r in range(1, iterations + 1):
        now = max(m - r * (m - 1) / 100, 1.01) if method in ("FKCN", "FKHKCN") else m
        unit, size = sigma2, None
        if method in ("GK", "GKIPCM"):
            distances, size = scatter_distances(x, v, a, sigma2)
        elif method == "NDCM":
            psi = discriminants(x, v, a)
            projected = x @ psi
            unit = projected.var(axis=0).sum()
            distances = euclidean(projected, v @ psi, unit)
        else:
            distances = euclidean(x, v, sigma2)
        if method in ("IPCM", "GKIPCM"):
            log_t = -distances / eta if size is None else -(distances**2) / (100 * sigma2 * size)
            a = share(-(eta if size is None else size) * np.expm1(log_t), m) ** m
            w = a * np.exp(log_t)
        elif method in ("FGNC", "NDCM"):
            w = a = noise_memberships(distances, m, unit) ** m
        elif method == "KHM":
            powers = distances ** (-q / 2)
            w = powers / distances / powers.sum(axis=0) ** 2
        else:
            w = a = share(distances, now) ** now
        if method in ("FKHM", "FKHKCN"):
            w = a / (distances * (a / distances).sum(axis=0)) ** 2
        stride = 1 / (q - 1) if method == "KHM" and q >= 3 else 1
        v = v + stride * (w @ x / w.sum(axis=1)[:, None] - v)
    return v
