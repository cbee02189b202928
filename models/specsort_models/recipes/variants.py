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
    name = _method_name(method)
    kept = {key: value for key, value in recipe.steps[-1].parameters.items() if key in _parameters(name)}
    return recipe.model_copy(update={"steps": [*recipe.steps[:-1], Step(method=name, **kept)]})


def with_values(recipe: Recipe, values: Mapping[str, JsonValue]) -> Recipe:
    """Set `method`, `STEP.parameter`, a parameter that only one step takes, or a setting of the recipe."""
    if "method" in values:
        recipe = with_method(recipe, values["method"])
    for name, value in values.items():
        if name in Recipe.model_fields:
            recipe = _with_setting(recipe, name, value)
        elif name != "method":
            takers = [step.method for step in recipe.steps if name in _parameters(step.method)]
            setters = [step.method for step in recipe.steps if name in step.parameters]
            only = setters or takers
            if not only and "." not in name:
                methods = ", ".join(step.method for step in recipe.steps)
                raise RecipeError(f"No step of {recipe.name} ({methods}) has a parameter {name!r}.")
            recipe = recipe.with_parameter(f"{only[0]}.{name}" if len(only) == 1 else name, value)
    return recipe


def combinations(sweeps: Sweeps) -> Iterator[dict[str, JsonValue]]:
    """Every combination. A swept method goes without the parameters that only other swept methods take."""
    if "method" not in sweeps:
        for values in itertools.product(*sweeps.values()):
            yield dict(zip(sweeps, values, strict=True))
        return
    methods = [_method_name(method) for method in sweeps["method"]]
    for method in methods:
        foreign = set[str]().union(*map(_parameters, methods)) - _parameters(method) | {"method"}
        own = {name: values for name, values in sweeps.items() if name not in foreign}
        yield from ({"method": method, **values} for values in combinations(own))


def _with_setting(recipe: Recipe, name: str, value: JsonValue) -> Recipe:
    try:
        return Recipe.model_validate(recipe.model_dump() | {name: value})
    except ValidationError as error:
        raise RecipeError(f"{name} cannot be {value!r}: {error.errors()[0]['msg']}.") from error


def _method_name(method: JsonValue) -> str:
    try:
        return Step.model_validate({"method": method}).method
    except ValidationError:
        raise RecipeError(f"{method!r} is not a method; use one of: {', '.join(METHODS)}.") from None


def _parameters(method: str) -> set[str]:
    return set(estimator(method)().get_params())
