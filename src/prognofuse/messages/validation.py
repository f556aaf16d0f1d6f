"""pydantic's errors as messages that name the setting, its value and what was expected."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from prognofuse.messages.catalogue import find_entry
from prognofuse.messages.message import Message, message

if TYPE_CHECKING:
    from pydantic import ValidationError

Naming = Callable[[str], str | Message]  # From a field to its name as the user wrote it.
quoted_name: Naming = '"{}"'.format

# pydantic's error types that ask for the same thing.
_ALIKE = {
    **dict.fromkeys(["int_parsing", "int_from_float", "int_parsing_size"], "int_type"),
    **dict.fromkeys(["float_parsing", "finite_number"], "float_type"),
    **dict.fromkeys(["tuple_type", "iterable_type", "sequence_str"], "list_type"),
    **dict.fromkeys(["model_type", "model_attributes_type", "mapping_type"], "dict_type"),
    "bool_parsing": "bool_type",
    "path_type": "string_type",
    "unexpected_keyword_argument": "extra_forbidden",
    "enum": "literal_error",
}


def explain_errors(
    errors: "ValidationError | Iterable[Mapping[str, Any]]",
    known: Iterable[str] = (),
    name_of: Naming = quoted_name,
) -> list[Message]:
    """One message for each rejected field. A validator speaks for itself with `InputError`."""
    by_field: dict[str, list[Message]] = {}
    for error in errors if isinstance(errors, Iterable) else errors.errors():
        key = str(error["loc"][0]) if error["loc"] else ""
        # A union reports once for each of its members, and the first says enough.
        by_field.setdefault(key, _explain(error, key, known, name_of(key)))
    return [said for messages in by_field.values() for said in messages]


def suggest_choice(word: str, choices: Iterable[str]) -> Message:
    """A sentence that offers the choice nearest to a mistyped word, or else all of them."""
    known = list(choices)
    if nearest := get_close_matches(word.lower(), known, n=1, cutoff=0.7):
        return message("invalid.did_you_mean", names=nearest)
    return message("invalid.choose_from", names=known) if known else message("invalid.leave_out")


def _explain(
    error: Mapping[str, Any], key: str, known: Iterable[str], name: str | Message
) -> list[Message]:
    kind, context = _ALIKE.get(error["type"], error["type"]), dict(error.get("ctx", {}))
    if own := getattr(context.get("error"), "messages", None):
        return list(own)
    if kind == "extra_forbidden":
        return [message("invalid.unknown", name=key, hint=suggest_choice(key, known))]
    if kind == "missing" and len(error["loc"]) == 1:
        return [message("invalid.required", setting=key, name=name)]
    if kind == "literal_error":
        context["expected"] = context["expected"].replace("' or ", "', ")
    if not find_entry(f"invalid.expected.{kind}"):
        kind, context = "other", {"detail": context.get("error", error["msg"])}
    expected = message(f"invalid.expected.{kind}", **context)
    given = error["input"]
    shown = repr(given)
    if isinstance(given, str):  # A flag gives even a number as text.
        shown = given if kind.startswith(("greater_than", "less_than")) else f'"{given}"'
    return [message("invalid.value", setting=key, name=name, value=shown[:80], expected=expected)]
