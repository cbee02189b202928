"""Variants of a recipe: another last method, or other values of its parameters."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from pydantic import JsonValue, ValidationError

from specsort_models.catalogue import METHODS, estimator
from specsort_models.errors import RecipeError
from specsort_models.recipes import Recipe, Step

Sweeps = Mapping[str, Sequence[JsonValue]]


def with_method(recipe: Recipe, method: JsonValue) -> Recipe:
    """Replace the last step, keeping those of its parameters that the new method takes too."""
    try:
        name = Step.model_validate({"method": method}).method
    except ValidationError:
        raise RecipeError(f"{method!r} is not a method; use one of: {', '.join(METHODS)}.") from None
    accepted = estimator(name)().get_params()
    kept = {key: value for key, value in recipe.steps[-1].parameters.items() if key in accepted}
    return recipe.model_copy(update={"steps": [*recipe.steps[:-1], Step(method=name, **kept)]})


def with_values(recipe: Recipe, values: Mapping[str, JsonValue]) -> Recipe:
    """Set `method`, `STEP.parameter`, or a parameter that only one of the steps takes."""
    if "method" in values:
        recipe = with_method(recipe, values["method"])
    for name, value in values.items():
        if name != "method":
            takers = [step.method for step in recipe.steps if name in estimator(step.method)().get_params()]
            setters = [step.method for step in recipe.steps if name in step.parameters]
            only = setters or takers
            recipe = recipe.with_parameter(f"{only[0]}.{name}" if len(only) == 1 else name, value)
    return recipe


def combinations(sweeps: Sweeps) -> Iterator[dict[str, JsonValue]]:
    for values in itertools.product(*sweeps.values()):
        yield dict(zip(sweeps, values, strict=True))
