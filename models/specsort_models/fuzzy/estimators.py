"""The ten fuzzy methods. `FuzzyClustering` describes the parameters and attributes that they share."""

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.fitting.algebra import fix_signs
from specsort_models.fitting.parameters import count, number
from specsort_models.fuzzy.base import FuzzyClustering
from specsort_models.runtime.fuzzy_kernels import Metric, Plan, Rule
from specsort_models.runtime.head import HeadScores
from specsort_models.units import Floats


class FCM(FuzzyClustering):
    """Fuzzy c-means (Bezdek)."""


class GK(FuzzyClustering):
    """Gustafson-Kessel: each cluster measures distance by its own scatter, at unit volume."""

    _metric = Metric.SCATTER

    @property
    def rho_(self) -> Floats:
        """(c,) the geometric mean of each scatter's eigenvalues."""
        return self.head_.sizes * self.sigma2_

    @property
    def scatter_(self) -> Floats:
        """(c, d, d) the last iteration's fuzzy scatter matrices."""
        roots = np.linalg.inv(self.head_.transforms)
        scatter: Floats = self.rho_[:, None, None] * roots @ roots.mT
        return scatter


class _Possibilistic(FuzzyClustering):
    """Labels go by the largest typicality."""

    @property
    def typicality_(self) -> Floats:
        """(n, c) typicalities of the fitted points."""
        return np.exp(_log_typicality(self._outputs))

    def predict_log_typicality(self, X: ArrayLike) -> Floats:
        """(n, c) logarithms of new points' typicalities, which themselves underflow far from a cluster."""
        return _log_typicality(self._outputs_for(X))


class IPCM(_Possibilistic):
    """Improved possibilistic c-means, in Zhang and Leung's exponential form."""

    _rule = Rule.POSSIBILISTIC

    @property
    def eta_(self) -> Floats:
        """(c,) each cluster's mean squared radius at the start."""
        return self.head_.sizes * self.sigma2_


class GKIPCM(_Possibilistic, GK):
    """IPCM with GK's distance. Typicality is `exp(-D^2 / (kappa sigma2 rho))`."""

    _rule = Rule.SQUARED_POSSIBILISTIC

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        m: float = 2.0,
        kappa: float = 100.0,
        max_iter: int = 100,
        tol: float = 1e-5,
        init: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_clusters, m=m, max_iter=max_iter, tol=tol, init=init, random_state=random_state)
        self.kappa = kappa

    def _plan(self) -> Plan:
        return super()._plan()._replace(kappa=number("kappa", self.kappa, 1e-6, 1e6))


class FGNC(FuzzyClustering):
    """Fuzzy generalised noise clustering: memberships and the noise membership sum to 1."""

    _rule = Rule.NOISE

    @property
    def noise_(self) -> Floats:
        """(n,) noise memberships of the fitted points."""
        return _noise(self._outputs)

    def predict_noise(self, X: ArrayLike) -> Floats:
        """(n,) noise memberships of new points."""
        return _noise(self._outputs_for(X))


class NDCM(FGNC):
    """Noise discriminant c-means: FGNC in a fuzzy discriminant projection that each iteration refits."""

    _metric = Metric.DISCRIMINANT

    @property
    def projection_(self) -> Floats:
        """(d, min(c - 1, d)) unit directions, each with its largest entry positive."""
        return fix_signs(self.head_.transforms[0]).T


class KHM(FuzzyClustering):
    """K-harmonic means (Zhang, Hsu and Dayal), with distances to the power p. p = 2 is FCM with m = 2."""

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        p: float = 2.5,
        max_iter: int = 100,
        tol: float = 1e-5,
        init: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.p = p
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.random_state = random_state

    def _fuzzifier(self) -> float:
        return 2.0

    def _plan(self) -> Plan:
        p = number("p", self.p, 2, 12)
        # Full steps oscillate from p = 3 upwards.
        return Plan(int(Rule.HARMONIC), int(self._metric), p, stride=1 / (p - 1) if p >= 3 else 1.0)


class FKHM(FuzzyClustering):
    """Fuzzy k-harmonic means: FCM's memberships with harmonic weights."""

    _rule = Rule.FUZZY_HARMONIC


class FKCN(FuzzyClustering):
    """Fuzzy Kohonen clustering network: FCM whose m falls to 1.01 over `r_max` iterations.

    Memberships are given at the initial m, where they are still informative.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        m: float = 2.0,
        r_max: int = 100,
        max_iter: int = 100,
        tol: float = 1e-5,
        init: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_clusters, m=m, max_iter=max_iter, tol=tol, init=init, random_state=random_state)
        self.r_max = r_max

    def _plan(self) -> Plan:
        plan = super()._plan()
        return plan._replace(m_fall=(plan.m - 1) / count("r_max", self.r_max))


class FKHKCN(FKCN):
    """Fuzzy k-harmonic Kohonen clustering network: FKHM's weights on FKCN's schedule."""

    _rule = Rule.FUZZY_HARMONIC


def _log_typicality(outputs: HeadScores) -> Floats:
    assert outputs.log_typicality is not None
    return outputs.log_typicality.T


def _noise(outputs: HeadScores) -> Floats:
    assert outputs.noise is not None
    return outputs.noise
