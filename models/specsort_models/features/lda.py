"""Fisher's linear discriminant analysis, as a projection."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from specsort_models.errors import RecipeError
from specsort_models.fitting import parameters
from specsort_models.fitting.algebra import class_means, fix_signs, pooled_covariance
from specsort_models.fitting.transformer import Projector, with_classes


class LDA(Projector):
    """Project on the directions that best separate the classes, scaled to unit within-class variance.

    There are at most classes - 1 of them, which is the default. `components_` is (k, d).
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def limits(self, n_spectra: int, n_features: int, n_classes: int) -> dict[str, int]:
        return {"n_components": min(n_features, n_classes - 1)}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = with_classes(self, X, y, ensure_min_samples=2)
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        (n, d), c = values.shape, len(sizes)
        if c < 2:
            raise RecipeError("LDA needs more than one class.")
        if d > n - c:
            raise RecipeError(
                f"{n} spectra in {c} classes support at most {n - c} features, not {d}. "
                "Put a PCA with fewer components before LDA."
            )
        most = min(d, c - 1)
        count = most if self.n_components is None else self.n_components
        parameters.count("n_components", count, 1)
        if count > most:
            raise RecipeError(f"n_components = {count}, but {c} classes and {d} features allow {most}.")
        self.mean_, means = values.mean(axis=0), class_means(values, classes)
        between = (means - self.mean_).T * sizes @ (means - self.mean_)
        vectors = linalg.eigh(between, pooled_covariance(values, classes, means))[1]
        self.components_ = fix_signs(vectors.T[::-1][:count])
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
