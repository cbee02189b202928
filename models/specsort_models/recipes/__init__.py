"""Recipes: small TOML files that list a pipeline's steps. Those in this folder are built in."""

import os
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator

from specsort_models.catalogue import METHODS
from specsort_models.errors import RecipeError

MAX_STEPS = 20
_REGRESSORS = ("AutoRegressor", "PLS")


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


class Step(BaseModel):
    """A method of the catalogue; every other key is a parameter of its estimator."""

    model_config = ConfigDict(extra="allow", frozen=True)
    __pydantic_extra__: dict[str, JsonValue]

    method: str

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        for name in METHODS:
            if _squeezed(name) == _squeezed(method):
                return name
        raise ValueError(f"{method!r} is not a method; use one of: {', '.join(METHODS)}")

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.__pydantic_extra__)


class Recipe(BaseModel):
    """`adapt` lets training lower dimensions that the data cannot support, with a note."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = "custom"
    description: str = ""
    adapt: bool = False
    min_confidence: Annotated[float, Field(ge=0, lt=1)] = 0.75
    false_reject: Annotated[float, Field(gt=0, le=0.5)] = 0.01
    class_reject: Annotated[float, Field(gt=0, le=0.5)] | None = None
    steps: Annotated[list[Step], Field(min_length=1, max_length=MAX_STEPS)]

    def for_classes(self, count: int) -> Self:
        """With one class there is nothing to tell apart, so only a Crop and the test of fit remain."""
        if count > 1 and not self.serves_classes:
            return self._cropped_then("Auto")
        if count > 1 or self.steps[-1].method == "DDSIMCA":
            return self
        about = "One class: a spectrum gets the label if it passes the gate and the test of fit"
        return self._cropped_then("NearestMean").model_copy(
            update={"name": "one-class", "description": about}
        )

    @property
    def serves_classes(self) -> bool:
        return self.steps[-1].method not in _REGRESSORS

    @property
    def serves_quantities(self) -> bool:
        return self.steps[-1].method in (*_REGRESSORS, "Auto")

    def for_quantities(self) -> Self:
        """A recipe for classes leaves the quantities to `auto`, as one for quantities does the classes."""
        *leading, last = self.steps
        if last.method == "Auto":
            steps = [*leading, last.model_copy(update={"method": "AutoRegressor"})]
            return self.model_copy(update={"steps": steps})
        return self if self.serves_quantities else self._cropped_then("AutoRegressor")

    def _cropped_then(self, method: str) -> Self:
        steps = [*(step for step in self.steps[:1] if step.method == "Crop"), Step(method=method)]
        return self.model_copy(update={"steps": steps})

    def with_parameter(self, name: str, value: JsonValue) -> Self:
        """A copy with one parameter changed: `PCA.n_components`, or just `m` where one step sets it."""
        method, _, parameter = name.rpartition(".")
        if method:
            found = [i for i, step in enumerate(self.steps) if _squeezed(step.method) == _squeezed(method)]
        else:
            found = [i for i, step in enumerate(self.steps) if parameter in step.parameters]
        if len(found) != 1:
            methods = ", ".join(step.method for step in self.steps)
            raise RecipeError(
                f"{name!r} does not name one parameter of {self.name}. Write METHOD.{parameter}, "
                f"with one of: {methods}."
            )
        changed = self.model_dump()
        changed["steps"][found[0]][parameter] = value
        return self.model_validate(changed)


def builtin_recipes() -> dict[str, Recipe]:
    texts = _builtin_texts()
    return {name: parse_recipe(texts[name], name) for name in sorted(texts)}


def load_recipe(recipe: Recipe | str | os.PathLike[str]) -> Recipe:
    """A built-in recipe by name, or a TOML file by path."""
    if isinstance(recipe, Recipe):
        return recipe
    texts, path = _builtin_texts(), Path(recipe)
    if isinstance(recipe, str) and (name := recipe.casefold()) in texts:
        return parse_recipe(texts[name], name)
    try:
        return parse_recipe(path.read_text(encoding="utf-8-sig"), path.stem)
    except UnicodeDecodeError as error:
        raise RecipeError(f"The recipe {path} must be saved as UTF-8 text.") from error
    except OSError as error:
        raise RecipeError(
            f"{str(recipe)!r} is neither a readable file nor a built-in recipe ({', '.join(sorted(texts))})."
        ) from error


def parse_recipe(text: str, name: str = "custom") -> Recipe:
    try:
        return Recipe.model_validate({"name": name} | tomllib.loads(text))
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(key + 1 if isinstance(key, int) else key) for key in first["loc"][:3])
        problem = first["msg"].removeprefix("Value error, ")
        raise RecipeError(f"In the recipe {name}, {place.replace('steps ', 'step ')}: {problem}.") from error
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"The recipe {name} is not valid TOML: {error}.") from error


def _builtin_texts() -> dict[str, str]:
    entries = (entry for entry in files(__name__).iterdir() if entry.name.endswith(".toml"))
    return {entry.name.removesuffix(".toml"): entry.read_text(encoding="utf-8") for entry in entries}
