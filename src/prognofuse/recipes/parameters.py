"""A recipe's parameters are its annotated fields, and the annotations check them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, TypeVar, dataclass_transform

import pydantic

from prognofuse.errors import InputError, refuse_any
from prognofuse.messages import message
from prognofuse.messages.validation import explain_errors

TwoOrMore = Annotated[int, pydantic.Field(ge=2)]
Share = Annotated[float, pydantic.Field(gt=0, le=1)]

_Recipe = TypeVar("_Recipe")


def _check_rising(bounds: tuple[int, int], info: pydantic.ValidationInfo) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise InputError("recipe.falling_bounds", name=info.field_name, bounds=bounds)
    return bounds


RISING = pydantic.AfterValidator(_check_rising)
Bounds = Annotated[tuple[pydantic.PositiveInt, pydantic.PositiveInt], RISING]


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters(recipe: type[_Recipe]) -> type[_Recipe]:
    """Give a recipe a constructor that only stores its fields, as scikit-learn asks."""
    return dataclass(kw_only=True, eq=False, repr=False)(recipe)


def own_fields(recipe: Any) -> dict[str, Any]:
    """The type and default of each field that is a recipe class's own, and not every recipe's."""
    shared = ("views", "view_steps", "random_state", "horizon")
    return {f.name: (f.type, f.default) for f in fields(recipe) if f.name not in shared}


@cache
def _model(recipe: Any) -> type[pydantic.BaseModel]:
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
    return pydantic.create_model("Parameters", __config__=config, **own_fields(recipe))


def check_parameters(recipe: Any, given: Mapping[str, Any], storable: bool) -> dict[str, Any]:
    """All of a recipe class's own parameters in their own types, or every mistake at once."""
    model, values, problems = _model(recipe), dict(given), []
    for name, field in model.model_fields.items():
        if storable and field.default is not None and values.get(name, field.default) is None:
            problems.append(message("recipe.none_unstorable", name=name))
            del values[name]
    try:
        values = dict(model.model_validate(values))
    except pydantic.ValidationError as error:
        problems += explain_errors(error, model.model_fields)
    about = {"recipe": recipe.name, "setting": "parameters"}
    refuse_any([message("recipe.bad_parameter", problem=each, **about) for each in problems])
    return values
