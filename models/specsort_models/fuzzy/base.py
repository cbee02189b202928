"""What the ten fuzzy estimators share: starting, iterating, naming, predicting and freezing."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.errors import DataError
from specsort_models.fitting.algebra import class_means
from specsort_models.fitting.parameters import count, number
from specsort_models.runtime.fuzzy_kernels import LOWEST_M, Metric, Plan, Rule, iterate, to_tiles
from specsort_models.runtime.head import Freezing, HeadScores
from specsort_models.runtime.heads.fuzzy import HIGHEST_M, Fuzzy
from specsort_models.spectra import as_floats
from specsort_models.units import Floats


class FuzzyClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Base of the fuzzy methods. Rows of X (n, d) are points.

    Args:
        n_clusters: By default as many as `init` has rows, else as y has classes, else 2.
        m: The fuzzifier.
        max_iter: The most iterations.
        tol: Stop when no centre moves this far, as a share of the data's RMS radius. 0 runs all iterations.
        init: (c, d) centres to start from. Without them, FCM runs first, from the class means where y has
            one class for each cluster, else from k-means++.
        random_state: Seeds k-means++.

    Attributes:
        cluster_centers_: (c, d). Where y has one class for each cluster, in the classes' sorted order.
        membership_: (n, c), at the final centres.
        labels_: (n,) cluster indices.
        n_iter_, converged_: The method's own iterations, and whether they met `tol`.
        n_warm_up_iter_: The iterations of the FCM run before it.
        sigma2_: The mean squared distance of the points from their mean.
    """

    _rule: ClassVar[Rule] = Rule.FUZZY
    _metric: ClassVar[Metric] = Metric.EUCLIDEAN

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        m: float = 2.0,
        max_iter: int = 100,
        tol: float = 1e-5,
        init: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.random_state = random_state

    def _plan(self) -> Plan:
        return Plan(int(self._rule), int(self._metric), self._fuzzifier())

    def _fuzzifier(self) -> float:
        return number("m", self.m, LOWEST_M, HIGHEST_M)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        return self._fit(X, y, self.init, warm_up=self.init is None)

    def fit_from(self, X: ArrayLike, centres: ArrayLike) -> Self:
        """Run FCM from the centres, and then the method from FCM's, as the papers do."""
        return self._fit(X, None, centres, warm_up=True)

    def _fit(self, X: ArrayLike, y: ArrayLike | None, init: ArrayLike | None, warm_up: bool) -> Self:
        plan, stop = self._plan(), (count("max_iter", self.max_iter), number("tol", self.tol, 0))
        points = self._points(X)
        tiles, mean, self.sigma2_ = to_tiles(points)
        _check_spread(points, self.sigma2_)
        means = None if y is None else _class_means(points, y)
        centres = self._first_centres(points, init, means) - mean
        fcm = Plan(int(Rule.FUZZY), int(Metric.EUCLIDEAN), self._fuzzifier())
        self.n_warm_up_iter_ = 0
        if warm_up and plan != fcm:
            self.n_warm_up_iter_ = iterate(tiles, len(points), self.sigma2_, fcm, centres, *stop)[0]
        state = iterate(tiles, len(points), self.sigma2_, plan, centres, *stop)
        del tiles
        self.n_iter_, self.converged_, unit, transforms, targets, sizes = state
        centres += mean
        targets += transforms @ mean if len(transforms) else mean
        if means is not None and len(means) == len(centres):
            order = linear_sum_assignment(cdist(means, centres, "sqeuclidean"))[1]
            centres, targets, sizes = centres[order], targets[order], sizes[order]
            transforms = transforms[order] if len(transforms) > 1 else transforms
        else:
            means = centres
        self.cluster_centers_: Floats = centres
        self.head_ = Fuzzy(plan.rule, plan.m, plan.kappa, unit, transforms, targets, sizes, means)
        self._outputs = self._apply(points)
        self.membership_ = _membership(self._outputs)
        return self

    def _points(self, X: Any) -> Floats:
        # scikit-learn's validation takes longer than fitting a small plain array does.
        if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            X = validate_data(self, X, dtype=np.float64)
        points: Floats = np.require(X, requirements=["C", "W"])
        return points

    def _first_centres(self, points: Floats, init: ArrayLike | None, means: Floats | None) -> Floats:
        given = means if init is None else as_floats(init, "init")
        if self.n_clusters is not None:
            clusters = count("n_clusters", self.n_clusters)
        else:
            clusters = 2 if given is None else len(np.atleast_1d(given))
        if clusters > len(points):
            raise DataError(f"{clusters} clusters need at least as many points, but there are {len(points)}.")
        shape = clusters, points.shape[1]
        if given is not None and given.shape == shape and clusters and np.isfinite(given).all():
            return given
        if init is not None:
            raise DataError(f"init must hold {shape[0]} centres of {shape[1]} finite numbers each.")
        seeds: Floats = kmeans_plusplus(points, clusters, random_state=self.random_state)[0]
        return seeds

    def _apply(self, points: Floats) -> HeadScores:
        return self.head_.apply(points.T.copy(), scores=False)

    def _outputs_for(self, X: ArrayLike) -> HeadScores:
        check_is_fitted(self)
        return self._apply(validate_data(self, X, dtype=np.float64, reset=False))

    @property
    def labels_(self) -> NDArray[np.intp]:
        return _clusters(self._outputs)

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """The cluster of each new point. Nothing is updated."""
        return _clusters(self._outputs_for(X))

    def predict_membership(self, X: ArrayLike) -> Floats:
        """(n, c) memberships of new points."""
        return _membership(self._outputs_for(X))

    @property
    def warnings_(self) -> list[str]:
        """What is doubtful about the fit, in words."""
        name, found = type(self).__name__, []
        # Centres are meant to keep moving while a schedule lowers m.
        if not self.converged_ and self.tol > 0 and not self._plan().m_fall:
            found.append(f"{name} had not converged after {self.n_iter_} iterations.")
        if (pdist(self.cluster_centers_) < 0.01 * np.sqrt(self.sigma2_)).any():
            found.append(f"Two of {name}'s clusters coincide, so it cannot tell them apart.")
        if self._metric == Metric.DISCRIMINANT and self.n_features_in_ >= len(self.membership_):
            found.append(f"{name} has no more points than features, so its projection fits noise.")
        return found

    def freeze(self) -> Freezing:
        return Freezing(self.head_)


def _check_spread(points: Floats, sigma2: float) -> None:
    if 1e-200 < sigma2 < 1e200:
        return
    if not np.isfinite(points).all():
        raise DataError("The points to cluster hold NaN or infinity.")
    if len(points) == 1:
        raise DataError("1 sample is too few to cluster.")
    if (points == points[0]).all():
        raise DataError("The points are all the same, so there is nothing to cluster.")
    raise DataError("The points are too large or too small to square; rescale them.")


def _class_means(points: Floats, y: ArrayLike) -> Floats:
    index = np.unique(np.asarray(y), return_inverse=True)[1]
    if index.size != len(points):
        raise DataError(f"There are {len(points)} points but {index.size} labels.")
    return class_means(points, index.ravel())


def _membership(outputs: HeadScores) -> Floats:
    assert outputs.membership is not None
    return outputs.membership.T


def _clusters(outputs: HeadScores) -> NDArray[np.intp]:
    """Far from the centres a possibilistic membership favours the tightest cluster: typicality decides."""
    ranks = _membership(outputs) if outputs.log_typicality is None else outputs.log_typicality.T
    clusters: NDArray[np.intp] = ranks.argmax(axis=1)
    return clusters
