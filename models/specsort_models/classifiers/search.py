"""The papers' searches: a two-step grid, bacterial colony chemotaxis and a particle swarm."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from specsort_models.units import Floats

Cost = Callable[[Floats], float]


def two_step_grid(cost: Cost, lowest: Floats, highest: Floats) -> Floats:
    """The cheapest point of a box: in steps of 1, then in steps of 0.25 within 1 of the best."""
    cost_once = functools.cache(lambda point: cost(np.array(point)))

    def cheapest(start: Floats, stop: Floats, step: float) -> Floats:
        axes = [np.arange(a, b + step / 2, step) for a, b in zip(start, stop, strict=True)]
        return np.array(min(itertools.product(*axes), key=cost_once))

    coarse = cheapest(lowest, highest, 1.0)
    return cheapest(np.maximum(coarse - 1, lowest), np.minimum(coarse + 1, highest), 0.25)


def chemotaxis_constants(precision: float) -> tuple[float, float, float]:
    """T0, b and tau_c."""
    t0 = precision**0.30 * 10**-1.73
    b = t0 * t0**-1.54 * 10**0.60
    return t0, b, (b / t0) ** 0.31 * 10**1.16


class _Colony:
    """Bacteria on the unit square, each with its heading and its last move's change of cost and length."""

    def __init__(self, cost: Cost, size: int, random: np.random.Generator) -> None:
        self.cost, self.random = cost, random
        self.places, self.headings = random.random((size, 2)), random.uniform(0, 2 * math.pi, size)
        self.costs = np.array([cost(place) for place in self.places])
        self.changes, self.lengths = np.zeros(size), np.ones(size)

    def advance(self, precision: float) -> None:
        places, costs = self.places.copy(), self.costs.copy()
        for index, place in enumerate(places):
            candidates = [place + self._swim(index, precision)]
            if (better := costs < costs[index]).any():
                candidates.append(place + self.random.uniform(0, 2) * (places[better].mean(axis=0) - place))
            inside = np.clip(candidates, 0, 1)
            prices = [self.cost(candidate) for candidate in inside]
            self.places[index], self.costs[index] = inside[np.argmin(prices)], min(prices)
        self.changes = self.costs - costs
        self.lengths = np.maximum(np.linalg.norm(self.places - places, axis=1), 1e-12)
        if self.costs.min() > costs.min():
            worst = self.costs.argmax()
            self.places[worst], self.costs[worst], self.changes[worst] = (
                places[costs.argmin()],
                costs.min(),
                0,
            )

    def _swim(self, index: int, precision: float) -> Floats:
        """A bacterium whose last move helped turns less and swims further."""
        duration, b, tau = chemotaxis_constants(precision)
        turn, change, length = 1.0, self.changes[index], self.lengths[index]
        if change < 0:
            duration *= 1 + b * abs(change / length)
            turn = -math.expm1(-tau * length)
        self.headings[index] += self.random.choice((-1, 1)) * math.radians(turn * self.random.normal(62, 26))
        heading = self.headings[index]
        distance = min(self.random.exponential(duration), 0.5)
        return np.array([distance * math.cos(heading), distance * math.sin(heading)])


def bacterial_colony(cost: Cost, lowest: Floats, highest: Floats, random: np.random.Generator) -> Floats:
    """The cheapest point of a rectangle that 10 bacteria find in up to 30 moves."""
    colony = _Colony(lambda place: cost(lowest + place * (highest - lowest)), 10, random)
    stalled = 0
    for precision in np.geomspace(100, 0.01, 30):
        before = colony.costs.min()
        colony.advance(precision)
        stalled = stalled + 1 if before - colony.costs.min() < 1e-6 else 0
        if stalled == 10:
            break
    best: Floats = lowest + colony.places[colony.costs.argmin()] * (highest - lowest)
    return best


def inertia(iteration: int, iterations: int) -> float:
    """Falls from 0.9 to 0.4, fastest at the start."""
    return 0.9 - 0.5 * math.log10(1 + 9 * iteration / iterations)


def particle_swarm(
    cost: Cost, size: int, particles: int, iterations: int, random: np.random.Generator
) -> Floats:
    """The cheapest vector of `size` numbers within 5 of zero that the swarm visits."""
    places = random.uniform(-1, 1, (particles, size))
    velocities = np.zeros_like(places)
    best_places, best_costs = places.copy(), np.array([cost(place) for place in places])
    for iteration in range(1, iterations + 1):
        own, social = 1.5 * random.random((2, particles, size))
        pull = own * (best_places - places) + social * (best_places[best_costs.argmin()] - places)
        velocities = np.clip(inertia(iteration, iterations) * velocities + pull, -1, 1)
        places = np.clip(places + velocities, -5, 5)
        costs = np.array([cost(place) for place in places])
        better = costs < best_costs
        best_places[better], best_costs[better] = places[better], costs[better]
    best: Floats = best_places[best_costs.argmin()]
    return best
