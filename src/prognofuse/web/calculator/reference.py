"""The API's documentation page, drawn from its OpenAPI document."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from prognofuse.web.calculator.schema import Input, ModelDescription, Value


def render_reference(openapi: dict[str, Any], model: ModelDescription) -> str:
    """A page without scripts, whose example is a valid request for this model."""
    templates = Environment(
        loader=PackageLoader("prognofuse.web.calculator"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.filters["type_name"] = _type_name
    example = {"values": {each.key: _example_value(each) for each in model.inputs}}
    return templates.get_template("reference.html").render(
        api=openapi, example=json.dumps(example, indent=2, ensure_ascii=False)
    )


def _example_value(each: Input) -> Value:
    if each.choices or each.codes:
        return (each.choices or each.codes)[0]
    if each.range is None:
        return None
    low, high = each.range
    return (low + high) // 2 if low % 1 == high % 1 == 0 else float(f"{(low + high) / 2:.4g}")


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
        return f"list of {_type_name(schema['items'])}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"map to {_type_name(values)}"
    return "file" if schema.get("format") == "binary" else str(schema["type"])
