"""Principal component analysis."""

from typing import Self

from numpy.typing import ArrayLike

from specsort_models.errors import RecipeError
from specsort_models.fitting import parameters
from specsort_models.fitting.algebra import principal_axes
from specsort_models.fitting.transformer import Projector
from specsort_models.units import Floats


class PCA(Projector):
    """Centre, without scaling, and project on up to `n_components` loadings (None keeps all).

    Components below 1e-12 of the largest variance are dropped. `components_` is (k, p).
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def limits(self, n_spectra: int, n_features: int, n_classes: int) -> dict[str, int]:
        # A classifier that follows needs about two spectra per dimension to estimate a covariance.
        return {"n_components": min(n_features, max((n_spectra - n_classes) // 2, 1))}

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        values = self._fitting(X, ensure_min_samples=2)
        count = min(values.shape) if self.n_components is None else self.n_components
        parameters.count("n_components", count, 1)
        if count > min(values.shape):
            raise RecipeError(
                f"n_components = {count} is more than {len(values)} spectra of {values.shape[1]} values give."
            )
        self.mean_ = values.mean(axis=0)
        centred = values - self.mean_
        self.explained_variance_, self.components_, scores = principal_axes(centred, count)
        total = centred.ravel("K") @ centred.ravel("K") / (len(values) - 1)
        self.explained_variance_ratio_ = self.explained_variance_ / total
        return scores
