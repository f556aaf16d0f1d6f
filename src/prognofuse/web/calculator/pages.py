"""The calculator's page, and the API's documentation."""

import json
from pathlib import Path
from typing import Any

from prognofuse.messages.catalogue import all_entries
from prognofuse.tables.values.rules import POOLED
from prognofuse.templates import templates_in
from prognofuse.web.calculator.schema import Input, ModelDescription, Value
from prognofuse.web.shared import look

_PAGE_WORDS = ("calculator.page.", "layout.", "metric.", "scheme.", "groups.name.")
_TEMPLATES = templates_in(Path(__file__).parent / "templates", look.TEMPLATES)
_TEMPLATES.globals["ui"] = _TEMPLATES.get_template("components.html").module


def render_calculator(name: str = "") -> str:
    """The page, with the entries of the catalogue that its scripts word."""
    words = {key: entry for key, entry in all_entries() if key.startswith(_PAGE_WORDS)}
    return _TEMPLATES.get_template("index.html").render(words=words, pooled=POOLED, name=name)


def render_reference(openapi: dict[str, Any], model: ModelDescription) -> str:
    """A page without scripts, whose example is a valid request for this model."""
    example = {"values": {each.key: _example_value(each) for each in model.inputs}}
    return _TEMPLATES.get_template("reference.html").render(
        api=openapi, example=json.dumps(example, indent=2, ensure_ascii=False), type_name=_type_name
    )


def _example_value(each: Input) -> Value:
    if each.choices or each.codes:
        return (each.choices or each.codes)[0]
    if each.range is None:
        return None
    low, high = each.range
    whole = low.is_integer() and high.is_integer()
    return (low + high) // 2 if whole else float(f"{(low + high) / 2:.4g}")


def _type_name(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if "anyOf" in schema:
        return " | ".join(map(_type_name, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type_name, schema['prefixItems']))}]"
    if "items" in schema:
        return f"list[{_type_name(schema['items'])}]"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"map[string, {_type_name(values)}]"
    return "file" if schema.get("format") == "binary" else str(schema["type"])
