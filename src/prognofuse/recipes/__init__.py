"""Named models. The recipe `a-b` is the class `RECIPE` of the module `a_b`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prognofuse.errors import InputError

if TYPE_CHECKING:
    from prognofuse.learn.core.encoding import Views
    from prognofuse.recipes.base import Recipe

RECIPES = ("auto", "logistic", "h-mcf", "mvmkl", "iabc-del", "etdtb-s", "pso-rf")


def make_model(
    name: str, views: Views | None = None, random_state: int | None = None, **parameters: Any
) -> Recipe:
    """Return an unfitted recipe: a scikit-learn classifier that reads raw data frames.

    Parameters
    ----------
    name : str
        One of `RECIPES`.
    views : mapping of str to list of str, default=None
        Each view's columns. By default all columns are one view.
    random_state : int, default=None
    **parameters
        The recipe's own parameters.
    """
    if name not in RECIPES:
        raise InputError(f'There is no recipe "{name}".\nChoose from: {", ".join(RECIPES)}.')
    recipe = import_module(f"{__name__}.{name.replace('-', '_')}").RECIPE
    model = recipe(views=views, random_state=random_state)
    known = sorted(model.get_params(deep=False).keys() - {"views", "random_state"})
    if unknown := sorted(parameters.keys() - known):
        raise InputError(
            f'The recipe "{name}" has no parameter "{unknown[0]}".\n'
            f"Its parameters are: {', '.join(known) or 'none'}."
        )
    return model.set_params(**parameters)
