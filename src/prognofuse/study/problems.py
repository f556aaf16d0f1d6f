"""Turning rejected settings into messages that name the setting and the cure."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from prognofuse.errors import InputError

Checked = TypeVar("Checked", bound=BaseModel)

_FLAGS = {"views": "--view", "types": "--type", "subgroups": "--subgroup", "files": "FILE"}


def validated(model: type[Checked], values: Mapping[str, Any], source: str = "") -> Checked:
    """Build `model`, or raise InputError in the words of a settings file `source` or of options."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        lines = [_explain(problem, model, source) for problem in error.errors()]
        heading = [f"Cannot use {source}."] if source else []
        raise InputError("\n".join([*heading, *dict.fromkeys(lines)])) from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a mistyped word, or else all of them."""
    known = list(choices)
    if nearest := get_close_matches(word.lower(), known, n=1, cutoff=0.7):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(known)}." if known else "Leave it out."


def _explain(problem: Mapping[str, Any], model: type[BaseModel], source: str) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    key = str(problem["loc"][0])
    name = f'"{key}"' if source else _FLAGS.get(key, f"--{key}")
    if problem["type"] == "extra_forbidden":
        return f'There is no setting "{key}". {suggest(key, model.model_fields)}'
    if problem["type"] == "missing":
        cure = "Add it." if source else f"Add {name} and the column's name."
        return f"{name} is required. {cure}"
    expected = problem["msg"].removeprefix("Input ").partition(", unable")[0]
    return f"{name} cannot be {problem['input']!r}: it {expected[0].lower()}{expected[1:]}."
