"""Data-driven SIMCA (Kucheryavskiy, Rodionova and Pomerantsev 2024, doi:10.1002/cem.3556)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtri
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.errors import RecipeError
from specsort_models.fitting import parameters
from specsort_models.fitting.algebra import degrees_of_freedom, principal_axes
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.simca import Simca
from specsort_models.units import Floats

# Its residual does not fold, so a model holds a row for each value that it is given.
MAX_FEATURES = 4000


class DDSIMCA(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A PCA of each class, which accepts a spectrum by the sum of its score and orthogonal distances.

    Each distance is scaled to a chi-square by its mean and variance in training. `alpha` is the share of
    the class's own samples that may be refused. Without labels, all spectra are of one class.
    """

    def __init__(self, n_components: int = 2, alpha: float = 0.05) -> None:
        self.n_components = n_components
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        values, labels = validate_data(
            self, X, np.zeros(np.shape(X)[:1], int) if y is None else y, dtype=np.float64
        )
        check_classification_targets(labels)
        count, alpha = (
            parameters.count("n_components", self.n_components),
            parameters.number("alpha", self.alpha, 1e-9, 0.5),
        )
        self.classes_, truth = np.unique(labels, return_inverse=True)
        classes = [_fit_class(values[truth == c], count, alpha) for c in range(len(self.classes_))]
        self.head_ = Simca(*map(np.array, zip(*classes, strict=True)))
        self.critical_distance_ = self.head_.critical
        return self

    def full_distances(self, X: ArrayLike) -> Floats:
        """(n, classes). A class accepts those up to its `critical_distance_`."""
        check_is_fitted(self)
        return self.head_.full_distances(validate_data(self, X, dtype=np.float64, reset=False).T).T

    def accepts(self, X: ArrayLike) -> NDArray[np.bool_]:
        """(n, classes): a spectrum may fit several classes, or none."""
        return self.full_distances(X) <= self.critical_distance_

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class that each spectrum fits best, whether or not that class accepts it."""
        check_is_fitted(self)
        scores = self.head_.apply(validate_data(self, X, dtype=np.float64, reset=False).T).scores
        labels: NDArray[Any] = self.classes_[scores.argmax(axis=0)]
        return labels

    def freeze(self) -> Freezing:
        if self.n_features_in_ > MAX_FEATURES:
            raise RecipeError(f"DDSIMCA takes at most {MAX_FEATURES:,} points; add a Crop step.")
        return Freezing(self.head_)


def _fit_class(values: Floats, count: int, alpha: float) -> tuple[Any, ...]:
    """One class's entries of `Simca`. A class too small for `count` components gets fewer."""
    if len(values) < 3:
        raise RecipeError(
            f"each class needs three spectra, in every validation fold too; one has {len(values)} sample(s)."
        )
    centre = values.mean(axis=0)
    variances, loadings, _ = principal_axes(values - centre, min(count, len(values) - 2))
    scores = (values - centre) @ loadings.T
    distances = np.array(
        [scores**2 @ (1 / variances), ((values - centre - scores @ loadings) ** 2).sum(axis=1)]
    )
    means = np.maximum(distances.mean(axis=1), 1e-14 * np.array([1, variances.sum()]))
    freedom = degrees_of_freedom(distances, means).round()
    (by_score, by_residual), spare = freedom / means, count - len(variances)
    padded = np.pad(loadings, [(0, spare), (0, 0)]), np.pad(by_score / variances, (0, spare))
    return centre, *padded, by_residual, freedom.sum(), chdtri(freedom.sum(), alpha)
