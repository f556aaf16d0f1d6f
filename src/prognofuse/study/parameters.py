"""Recipes' parameters: checked before any work, and written out in full."""

from collections.abc import Mapping
from typing import Any, get_type_hints

from pydantic import ConfigDict, ValidationError, create_model
from pydantic_core import to_jsonable_python

from prognofuse.errors import InputError
from prognofuse.messages.validation import explain_errors
from prognofuse.recipes import make_model
from prognofuse.recipes.base import Recipe
from prognofuse.results.schema import RecipeInfo


def make_recipe(name: str, given: Mapping[str, Any]) -> Recipe:
    """An unfitted recipe, with plain values from a settings file turned into its own types."""
    blank = make_model(name)
    defaults, hints = (
        _own_parameters(blank),
        get_type_hints(type(blank).__init__, include_extras=True),
    )
    fields: dict[str, Any] = {key: (hints[key], default) for key, default in defaults.items()}
    config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    schema = create_model("Parameters", __config__=config, **fields)
    try:
        checked = schema.model_validate(given)
    except ValidationError as error:
        raise InputError(explain_errors(error, fields)) from None
    for key, value in given.items():
        if value is None and defaults[key] is not None:
            raise InputError(
                f'The parameter "{key}" of {name} cannot be None, which study.toml cannot hold.\n'
                "Give it a value, or leave it out."
            )
    return blank.set_params(**dict(checked))


def describe_recipe(recipe: Recipe) -> RecipeInfo:
    """A recipe's description, with every parameter that has a value."""
    values = {key: value for key, value in _own_parameters(recipe).items() if value is not None}
    return RecipeInfo(
        title=recipe.title,
        source=recipe.source,
        summary=recipe.summary,
        parameters=to_jsonable_python(values),
    )


def _own_parameters(recipe: Recipe) -> dict[str, Any]:
    set_by_study = ("views", "random_state", "n_jobs")
    return {k: value for k, value in recipe.get_params(deep=False).items() if k not in set_by_study}
