"""Named models. The recipe `a-b` is the class `RECIPE` of the module `a_b`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prognofuse.errors import InputError
from prognofuse.messages.validation import suggest_choice

if TYPE_CHECKING:
    from prognofuse.learn.core.encoding import Views
    from prognofuse.recipes.base import Recipe

RECIPES = ("auto", "logistic", "cox", "h-mcf", "mvmkl", "iabc-del", "etdtb-s", "pso-rf")


def recipe_class(name: str) -> type[Recipe]:
    """The class of one of `RECIPES`."""
    if name not in RECIPES:
        raise InputError("recipe.unknown", name=name, hint=suggest_choice(str(name), RECIPES))
    return import_module(f"{__name__}.{name.replace('-', '_')}").RECIPE


def make_model(
    name: str, views: Views | None = None, random_state: int | None = None, **parameters: Any
) -> Recipe:
    """Return an unfitted recipe: a scikit-learn classifier that reads raw data frames.

    `name` is one of `RECIPES`, and `parameters` are that recipe's own. `views` lists each view's
    columns; by default all columns are one view.
    """
    view_steps = parameters.pop("view_steps", None)
    recipe = recipe_class(name).checked(parameters)
    return recipe.set_params(views=views, view_steps=view_steps, random_state=random_state)
