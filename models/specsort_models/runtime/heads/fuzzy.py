"""The frozen form of every clustering method."""

from dataclasses import dataclass
from typing import Annotated

from specsort_models.runtime.fuzzy_kernels import LOWEST_M, Rule, assign
from specsort_models.runtime.head import Head, HeadScores
from specsort_models.runtime.part import require
from specsort_models.units import Floats

HIGHEST_M = 30


@dataclass(frozen=True, eq=False)
class Fuzzy(Head):
    """The arguments of `assign`. Scores come from the class means: they calibrate, and memberships do not."""

    rule: int
    m: float
    kappa: float
    sigma2: float
    transforms: Annotated[Floats, "transforms?", "rank", "features"]
    targets: Annotated[Floats, "classes", "rank"]
    sizes: Annotated[Floats, "classes"]
    means: Annotated[Floats, "classes", "features"]

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes)
        count, rank, features = self.transforms.shape
        require(self.rule in list(Rule), "the clustering rule")
        require(
            LOWEST_M <= self.m <= HIGHEST_M and self.kappa > 0 and self.sigma2 > 0, "the clustering constants"
        )
        require(count in (1, len(self.targets)) if count else rank == features, "the clusters' transforms")
        require(self.rule < Rule.POSSIBILISTIC or bool((self.sizes > 0).all()), "the clusters' sizes")

    def apply(self, features: Floats, scores: bool = True) -> HeadScores:
        class_scores, membership, log_typicality, noise = assign(
            features,
            self.rule,
            self.m,
            self.kappa,
            self.sigma2,
            self.transforms,
            self.targets,
            self.sizes,
            self.means if scores else self.means[:0],
        )
        return HeadScores(
            class_scores,
            membership,
            log_typicality if log_typicality.size else None,
            noise if noise.size else None,
        )
