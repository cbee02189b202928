"""Networks with one logistic hidden layer, trained by back-propagation."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from specsort_models.classifiers.base import ScoreClassifier, Standardised
from specsort_models.classifiers.search import particle_swarm
from specsort_models.errors import DataError
from specsort_models.fitting.parameters import count, number
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.hidden import Hidden, activations
from specsort_models.units import Floats


class Network:
    """The error of a flat vector of weights, on inputs (d, n) and targets (outputs, n)."""

    def __init__(self, inputs: Floats, targets: Floats, hidden: int) -> None:
        self.inputs, self.targets, self.hidden = inputs, targets, hidden
        self.ends = np.cumsum([hidden * len(inputs), hidden, len(targets) * hidden, len(targets)]).tolist()
        self.size: int = self.ends[-1]

    def layers(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Views of the hidden weights and biases, then of the output weights and biases."""
        a, b, c, _ = self.ends
        return (
            weights[:a].reshape(self.hidden, -1),
            weights[a:b],
            weights[b:c].reshape(-1, self.hidden),
            weights[c:],
        )

    def _forward(self, weights: Floats) -> tuple[float, Floats, Floats]:
        first, first_bias, second, second_bias = self.layers(weights)
        active = activations(self.inputs, False, first, first_bias)
        errors = second @ active + second_bias[:, None] - self.targets
        return float(np.vdot(errors, errors)) / (2 * errors.shape[1]), active, errors

    def error(self, weights: Floats) -> float:
        return self._forward(weights)[0]

    def error_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        error, active, outer = self._forward(weights)
        inner = self.layers(weights)[2].T @ outer * active * (1 - active)
        parts = inner @ self.inputs.T, inner.sum(axis=1), outer @ active.T, outer.sum(axis=1)
        return error, np.concatenate(parts, axis=None) / outer.shape[1]


class BPANN(ScoreClassifier):
    """Full-batch gradient descent with momentum on half the mean squared error, from standardised inputs.

    Args:
        n_hidden: Hidden units, or "cv" to try `round(sqrt(inputs + outputs)) + 0..10` in grouped folds.
        max_iter, tol: Training stops after this many epochs, or below this error.
        single_output: Regress one output on the class numbers, as the milk paper does. It imposes an order.

    Attributes:
        n_hidden_, n_iter_: The hidden units used and the epochs run.
        loss_: The lowest training error met, whose weights are kept.
    """

    def __init__(
        self,
        n_hidden: int | Literal["cv"] = 6,
        *,
        learning_rate: float = 0.1,
        momentum: float = 0.9,
        max_iter: int = 2000,
        tol: float = 1e-4,
        single_output: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.max_iter = max_iter
        self.tol = tol
        self.single_output = single_output
        self.random_state = random_state

    def _start(self, network: Network, random: np.random.Generator) -> Floats:
        return random.uniform(-0.5, 0.5, network.size)

    def _learn(self, X: Floats, targets: Floats, groups: NDArray[np.intp]) -> Freezing:
        inputs = Standardised(X)
        if self.n_hidden == "cv":
            self.n_hidden_ = self._choose_size(inputs.columns, targets, groups)
        else:
            self.n_hidden_ = count("n_hidden", self.n_hidden, highest=1000)
        return inputs.before(self._train(inputs.columns, targets, self.n_hidden_))

    def _choose_size(self, inputs: Floats, targets: Floats, groups: NDArray[np.intp]) -> int:
        if groups.max() == 0:
            raise DataError('n_hidden = "cv" needs two samples or more.')
        folds = list(GroupKFold(min(5, groups.max() + 1)).split(targets, groups=groups))

        def mistakes(hidden: int) -> int:
            wrong = 0
            for train, test in folds:
                head = self._train(inputs[:, train].copy(), targets[train], hidden)
                named = head.apply(inputs[:, test].copy()).scores.argmax(axis=0)
                wrong += int((targets[test, named] == 0).sum())
            return wrong

        least = round(math.sqrt(len(inputs) + (1 if self.single_output else targets.shape[1])))
        return min(range(least, least + 11), key=mistakes)

    def _train(self, inputs: Floats, targets: Floats, hidden: int) -> Hidden:
        numbers = np.arange(1.0, targets.shape[1] + 1)
        network = Network(
            inputs, (targets @ numbers)[None] if self.single_output else targets.T.copy(), hidden
        )
        start = self._start(network, np.random.default_rng(self.random_state))
        first, first_bias, second, bias = network.layers(self._descend(network, start))
        if self.single_output:
            # The class number k nearest to the output o is the one with the largest k o - k^2/2.
            second, bias = numbers[:, None] * second, numbers * bias - numbers**2 / 2
        return Hidden(False, first, first_bias, second, bias)

    def _descend(self, network: Network, weights: Floats) -> Floats:
        rate, momentum = (
            number("learning_rate", self.learning_rate, 0, 10),
            number("momentum", self.momentum, 0, 1),
        )
        epochs, goal = count("max_iter", self.max_iter), number("tol", self.tol, 0)
        best, self.loss_, step = weights, math.inf, np.zeros_like(weights)
        for epoch in range(epochs + 1):
            self.n_iter_ = epoch
            error, gradient = network.error_and_gradient(weights)
            if error < self.loss_:
                best, self.loss_ = weights, error
            if error < goal or error > 1e100:  # Diverged: stop before it overflows.
                break
            step = momentum * step - rate * gradient
            weights = weights + step
        return best


class PSOBPANN(BPANN):
    """`BPANN` started from the best weights that 30 particles find in 100 moves."""

    def _start(self, network: Network, random: np.random.Generator) -> Floats:
        return particle_swarm(network.error, network.size, 30, 100, random)
