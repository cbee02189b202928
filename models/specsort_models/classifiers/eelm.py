"""An ensemble of extreme learning machines."""

import numpy as np
from numpy.typing import NDArray

from specsort_models.classifiers.base import ScoreClassifier, Standardised
from specsort_models.fitting.parameters import count, number
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.hidden import Hidden, activations
from specsort_models.units import Floats


class EELM(ScoreClassifier):
    """The mean of machines that each regress one-hot classes on random logistic units, by ridge."""

    def __init__(
        self, n_machines: int = 25, n_hidden: int = 50, *, alpha: float = 0.01, random_state: int | None = 0
    ) -> None:
        self.n_machines = n_machines
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.random_state = random_state

    def _learn(self, X: Floats, targets: Floats, groups: NDArray[np.intp]) -> Freezing:
        machines = count("n_machines", self.n_machines, highest=100)
        hidden, features = count("n_hidden", self.n_hidden, highest=1000), X.shape[1]
        ridge = number("alpha", self.alpha, 1e-9, 1e9) * np.eye(hidden)
        inputs, random = Standardised(X), np.random.default_rng(self.random_state)
        weights = random.uniform(-1, 1, (machines, hidden, features)) * np.sqrt(3 / features)
        offsets = random.uniform(-1, 1, (machines, hidden))
        outputs = []
        for machine in range(machines):
            active = activations(inputs.columns, False, weights[machine], offsets[machine])
            outputs.append(np.linalg.solve(active @ active.T + ridge, active @ targets))
        mean = np.vstack(outputs).T.copy() / machines
        return inputs.before(
            Hidden(False, np.vstack(list(weights)), offsets.ravel(), mean, np.zeros(len(mean)))
        )
